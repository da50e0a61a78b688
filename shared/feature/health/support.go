package health

import (
	"context"

	"golang.org/x/sync/errgroup"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/redact"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// A bundle has the newest records of each kind, few enough for any of them to fit one reply.
const (
	bundledRecords  = 100
	bundledCommands = 50
)

type redacted = map[string]any

// SupportBundle is an account's state for whoever helps its owner, without anything that they or an agent wrote.
type SupportBundle struct {
	GeneratedAt    wire.Time         `json:"generatedAt"`
	BundleVersion  int               `json:"bundleVersion"`
	GatewayVersion string            `json:"gatewayVersion"`
	Redaction      map[string]string `json:"redaction"`
	User           struct {
		ID    string      `json:"id"`
		Email wire.String `json:"email"`
	} `json:"user"`
	Counts          map[string]int   `json:"counts"`
	Display         Display          `json:"display"`
	Observability   insight.Summary  `json:"observability"`
	ScheduledWorker insight.Liveness `json:"scheduledWorker"`
	Devices         []redacted       `json:"devices"`
	Environments    []redacted       `json:"environments"`
	Connectors      []redacted       `json:"connectors"`
	Connections     []redacted       `json:"connections"`
	Media           []redacted       `json:"media"`
	MediaJobs       []redacted       `json:"mediaJobs"`
	Macros          []redacted       `json:"macros"`
	Actions         []redacted       `json:"actions"`
	RecentCommands  []redacted       `json:"recentCommands"`
	RecentAudit     []redacted       `json:"recentAudit"`
}

// SupportBundle gathers one.
func (f *Feature) SupportBundle(ctx context.Context, userID string) (SupportBundle, error) {
	const digested, absent = "redacted with length and sha256", "not included"
	out := SupportBundle{GeneratedAt: f.Now(), BundleVersion: 1, GatewayVersion: core.Version(), Redaction: map[string]string{
		"rawPromptText": digested, "rawShellCommands": digested, "transcripts": digested, "secrets": absent, "mediaBytes": absent,
	}}
	if err := f.accounts.CheckPlan(ctx, userID, billing.Entitlements.CheckSupportBundle); err != nil {
		return out, err
	}
	if err := f.bundleFigures(ctx, userID, &out); err != nil {
		return out, err
	}
	if err := f.bundleRecords(ctx, userID, &out); err != nil {
		return out, err
	}
	jobEntries, err := f.Table.Query(ctx, table.Query{Partition: media.Transcriptions.ListName(userID), Limit: core.MaxPageLimit})
	shown := out.Display.Counts
	out.Counts = map[string]int{
		"devices": shown.Devices, "environments": shown.Environments, "media": shown.Media, "mediaJobs": len(jobEntries.Items),
		"macros": shown.Macros, "commands": out.Observability.Commands.Total, "audit": shown.Audit,
	}
	return out, err
}

func (f *Feature) bundleFigures(ctx context.Context, userID string, out *SupportBundle) error {
	user, err := accounts.ReadUser(ctx, f.Table, userID)
	if err != nil {
		return err
	}
	display, err := f.Display(ctx, userID)
	if err != nil {
		return err
	}
	summary, err := f.Observe(ctx, userID)
	if err != nil {
		return err
	}
	liveness, err := f.Liveness(ctx)
	// A device can report any text as its version.
	versions := insight.Counts{}
	for reported, count := range summary.Devices.FirmwareVersions {
		versions[redact.Version(reported)] += count
	}
	summary.Devices.FirmwareVersions = versions
	out.User.ID = user.ID
	out.User.Email = user.Email
	out.Display = display
	out.Observability = summary
	out.ScheduledWorker = liveness
	return err
}

func (f *Feature) bundleRecords(ctx context.Context, userID string, out *SupportBundle) error {
	now := f.Now()
	newest := core.PageRequest{Limit: bundledRecords}
	var reads errgroup.Group
	gather := func(into *[]redacted, read func() (core.Page[redacted], error)) {
		reads.Go(func() error {
			page, err := read()
			*into = page.Items
			return err
		})
	}
	gather(&out.Devices, bundled(ctx, f.Table, device.Records, userID, newest, func(d device.Device) (any, error) { return d.View(now), nil }, "label"))
	gather(
		&out.Environments,
		bundled(
			ctx,
			f.Table,
			environment.Records.Kind,
			userID,
			newest,
			func(e environment.Environment) (any, error) { return e.View(now), nil },
			"label",
			"baseUrl",
		),
	)
	gather(&out.Media, bundled(ctx, f.Table, media.Files, userID, newest, func(m media.Media) (any, error) { return m.Fields, nil }))
	gather(&out.MediaJobs, bundled(ctx, f.Table, media.Transcriptions, userID, newest, func(j media.Transcription) (any, error) {
		followed, _, err := f.captures.FindTranscription(ctx, j.ID)
		return followed.JobFields, err
	}))
	gather(&out.Macros, bundled(ctx, f.Table, control.Macros, userID, newest, func(m control.SavedMacro) (any, error) {
		// What was saved may have any text in the fields that its type does not read.
		intent, _ := m.Intent.Normalize("") // checked when it was saved
		return struct {
			control.Entry
			Intent command.Intent `json:"intent"`
		}{m.Entry, intent}, nil
	}))
	gather(&out.Actions, bundled(ctx, f.Table, control.Actions, userID, newest, func(s control.SavedAction) (any, error) { return s.Action, nil }))
	gather(
		&out.RecentCommands,
		bundled(
			ctx,
			f.Table,
			command.Records,
			userID,
			core.PageRequest{Limit: bundledCommands},
			func(c command.Command) (any, error) { return f.commands.View(ctx, c) },
		),
	)
	gather(&out.Connectors, func() (core.Page[redacted], error) {
		page, err := f.machines.Connectors(ctx, userID, newest)
		return redactAll(page.Items), err
	})
	gather(&out.Connections, func() (core.Page[redacted], error) {
		all, err := f.tools.Connections(ctx, userID)
		return redactAll(all), err
	})
	gather(&out.RecentAudit, func() (core.Page[redacted], error) {
		return core.List(
			ctx,
			f.Table,
			table.Query{Partition: audit.Partition(userID)},
			newest,
			func(row audit.Row) (*redacted, error) { return new(redact.Record(row.Entry)), nil },
		)
	})
	return reads.Wait()
}

// bundled redacts each record as it is read, so that long texts do not cut the page short.
func bundled[T interface{ Owner() string }](
	ctx context.Context, from table.Reader, k owned.Kind[T], userID string, request core.PageRequest, view func(T) (any, error), keep ...string,
) func() (core.Page[redacted], error) {
	return func() (core.Page[redacted], error) {
		return core.ListOwned(ctx, from, k, userID, request, func(record T) (redacted, error) {
			shown, err := view(record)
			return redact.Record(shown, keep...), err
		})
	}
}

func redactAll[T any](records []T) core.Page[redacted] {
	page := core.Page[redacted]{Items: []redacted{}}
	for _, record := range records {
		page.Items = append(page.Items, redact.Record(record))
	}
	return page
}
