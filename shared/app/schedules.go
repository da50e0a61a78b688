package app

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const maxPreviewRuns = 100

var errScheduleChanged = fault.New(fault.Conflict, "schedule_changed", "The schedule changed meanwhile. Try again.")

// ScheduleInput makes or edits a schedule. An edit keeps what it leaves out.
type ScheduleInput struct {
	ClientRequestID wire.String  `json:"clientRequestId,omitempty" doc:"Makes a retry of a create safe."`
	Label           *wire.String `json:"label,omitempty" nullable:"true"`
	schedule.TimingInput
	EnvironmentID  *wire.String                         `json:"environmentId,omitempty" nullable:"true"`
	ProjectID      *wire.String                         `json:"projectId,omitempty" nullable:"true"`
	Prompt         *wire.String                         `json:"prompt,omitempty" nullable:"true"`
	RuntimeMode    wire.String                          `json:"runtimeMode,omitempty" doc:"approval-required (the default), auto-accept-edits, auto or full-access. All but the first need the approve scope."`
	ModelSelection wire.Patch[*protocol.ModelSelection] `json:"modelSelection,omitempty" doc:"By default, and with null, the project's."`
	CatchUp        *bool                                `json:"catchUp,omitempty" doc:"Run once when the machine wakes, if it slept through any time."`
	Enabled        *bool                                `json:"enabled,omitempty"`
	Checkout
}

// over applies what needs no other record.
func (in ScheduleInput) over(s *schedule.Schedule, now wire.Time) error {
	old := s.Fields
	if err := in.overFields(s, now); err != nil {
		return err
	}
	s.CatchUp = *cmp.Or(in.CatchUp, &s.CatchUp)
	if !s.CatchUp {
		s.CatchUpFor = wire.Time{}
	}
	switch enabled := *cmp.Or(in.Enabled, &s.Enabled); {
	case !enabled:
		s.Disable(s.DisabledReason)
	case !old.Enabled || s.Timing != old.Timing:
		next, err := s.Calendar()
		if err != nil {
			return err
		}
		s.Enabled = true
		s.DisabledReason = ""
		s.NextRunAt = next(now)
		s.CatchUpFor = wire.Time{}
		if s.NextRunAt.IsZero() {
			return fault.New(fault.Conflict, "schedule_over", "This schedule's time has passed, so it would never run. Give it a new time, or run it now.")
		}
	}
	return nil
}

func (in ScheduleInput) overFields(s *schedule.Schedule, now wire.Time) (err error) {
	s.Label, err = wire.Edited(in.Label, s.Label).Required("label", wire.MaxLabel)
	if err != nil {
		return err
	}
	s.Timing, err = in.Over(s.Timing, now)
	if err != nil {
		return err
	}
	s.EnvironmentID, err = wire.Edited(in.EnvironmentID, s.EnvironmentID).Required("environmentId", wire.MaxID)
	if err != nil {
		return err
	}
	s.ProjectID, err = wire.Edited(in.ProjectID, s.ProjectID).Required("projectId", wire.MaxID)
	if err != nil {
		return err
	}
	s.Prompt, err = wire.Edited(in.Prompt, s.Prompt).Required("prompt", command.MaxPrompt)
	if err != nil {
		return err
	}
	s.RuntimeMode, err = oneOf("runtimeMode", cmp.Or(in.RuntimeMode, wire.String(s.RuntimeMode)), runtimeModes...)
	if err != nil {
		return err
	}
	if in.ModelSelection.Set {
		s.ModelSelection, err = readSelection(in.ModelSelection.Value)
		if err != nil {
			return err
		}
	}
	return in.refuseCheckout()
}

// onlyDisables reports an edit that needs neither a power nor a laptop.
func (in ScheduleInput) onlyDisables() bool {
	return reflect.DeepEqual(in, ScheduleInput{Enabled: new(false)})
}

// mayDirect refuses a caller who could not start such a thread by hand.
func mayDirect(caller Caller, s schedule.Schedule) error {
	if command.Permissive(s.RuntimeMode) {
		return caller.Scopes.Require(account.Approve)
	}
	return caller.Scopes.Require(account.Send)
}

// draftSchedule applies an edit, and checks it against the laptop. It stores a long prompt.
func (a *App) draftSchedule(ctx context.Context, caller Caller, old schedule.Schedule, in ScheduleInput) (schedule.Schedule, error) {
	s := old
	s.UpdatedAt = a.Now()
	if err := in.over(&s, s.UpdatedAt); err != nil || in.onlyDisables() {
		return s, err
	}
	if err := mayDirect(caller, s); err != nil {
		return s, err
	}
	env, err := a.ownedEnvironment(ctx, s.UserID, s.EnvironmentID)
	if err != nil {
		return s, err
	}
	if err := checkNotForged(s.Prompt); err != nil {
		return s, err
	}
	s.Author = caller.Actor
	s.Network = caller.Network
	if !reflect.DeepEqual(s.Setup, old.Setup) {
		var project *protocol.Project
		project, err = a.findProject(ctx, env, s.ProjectID)
		if err == nil && s.ModelSelection != nil {
			s.ModelSelection, err = a.checkModel(ctx, env, *s.ModelSelection, inProject(*project))
		}
	}
	if !reflect.DeepEqual(s.Setup, old.Setup) {
		s.NewThread()
	}
	if err != nil || in.Prompt == nil {
		return s, err
	}
	s.PromptBlob = ""
	s.PromptTruncated = clip.JSONSize(s.Prompt) > command.MaxInlineBytes
	if s.PromptTruncated {
		s.PromptBlob = s.UserID + "/schedules/" + ident.New("prompt")
		err = a.Blobs.Put(ctx, s.PromptBlob, []byte(s.Prompt))
		s.Prompt, _ = clip.JSON(s.Prompt, command.PreviewBytes)
	}
	return s, err
}

// dropPrompt deletes a long prompt that the schedule which stands does not use.
func (a *App) dropPrompt(ctx context.Context, of, standing schedule.Schedule) {
	if of.PromptBlob != "" && of.PromptBlob != standing.PromptBlob {
		a.warn(ctx, "delete a blob", a.Blobs.Delete(ctx, of.PromptBlob))
	}
}

func (a *App) putSchedule(tx *table.Tx, s *schedule.Schedule, change string) {
	s.Revision++
	a.putWork(tx, *s)
	a.emit(tx, s.UserID, feed.New("schedules.changed", map[string]any{"id": s.ID, "action": change}))
}

func readSchedules(ctx context.Context, from table.Reader, userID string) (all []schedule.Schedule, err error) {
	for s, err := range table.Range[schedule.Schedule](ctx, from, schedule.All(userID)) {
		if err != nil {
			return nil, err
		}
		if !s.Deleted {
			all = append(all, s)
		}
	}
	return all, nil
}

func readSchedule(ctx context.Context, from table.Reader, userID, id string) (s schedule.Schedule, err error) {
	found := false
	if ident.Valid(schedule.Prefix, id) {
		s, found, err = table.Find[schedule.Schedule](ctx, from, schedule.Key(userID, id))
	}
	if err == nil && (!found || s.Deleted) {
		err = fault.Missing("schedule")
	}
	return s, err
}

// wholeSchedule shows a schedule with all of its prompt.
func (a *App) wholeSchedule(ctx context.Context, s schedule.Schedule, err error) (schedule.Fields, error) {
	if err != nil || s.PromptBlob == "" {
		return s.Fields, err
	}
	prompt, err := a.Blobs.Get(ctx, s.PromptBlob)
	s.Prompt = string(prompt)
	s.PromptTruncated = false
	return s.Fields, err
}

// CreateSchedule stores a schedule. A repeated clientRequestId gets the first one.
func (a *App) CreateSchedule(ctx context.Context, caller Caller, in ScheduleInput) (schedule.Fields, error) {
	blank := schedule.New(caller.UserID, a.Now())
	blank.ClientRequestID = string(in.ClientRequestID)
	if in.ClientRequestID != "" {
		if err := command.CheckRequestID(blank.ClientRequestID); err != nil {
			return schedule.Fields{}, err
		}
	}
	draft, draftErr := a.draftSchedule(ctx, caller, blank, in)
	var s schedule.Schedule
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		shelf := schedule.Shelf{UserID: caller.UserID}
		if _, _, err := table.Find[schedule.Shelf](ctx, tx, shelf.Key()); err != nil {
			return err
		}
		all, err := readSchedules(ctx, a.Table, caller.UserID)
		if err != nil {
			return err
		}
		first := slices.IndexFunc(all, func(other schedule.Schedule) bool {
			return other.ID == draft.ID || (in.ClientRequestID != "" && other.ClientRequestID == draft.ClientRequestID)
		})
		s = draft
		switch {
		case first >= 0:
			s = all[first]
			return nil
		case len(all) >= schedule.MaxPerAccount:
			return fault.New(fault.Conflict, "limit_reached", "An account can have %d schedules. Delete one first.", schedule.MaxPerAccount).With("limit", schedule.MaxPerAccount)
		}
		a.putSchedule(tx, &s, "created")
		tx.Put(shelf, control.Use{Of: s.EnvironmentID, By: s.ID}, audit.New(caller.Actor, "schedule.created", s.ID, map[string]any{"runtimeMode": s.RuntimeMode}, now))
		return draftErr
	})
	if _, refused := fault.As(err); refused {
		s = blank
	}
	a.dropPrompt(ctx, draft, s)
	return a.wholeSchedule(ctx, s, err)
}

// EditSchedule changes what in names. A run that has begun goes on.
func (a *App) EditSchedule(ctx context.Context, caller Caller, id string, in ScheduleInput) (schedule.Fields, error) {
	var s schedule.Schedule
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		old, err := readSchedule(ctx, tx, caller.UserID, id)
		if err != nil {
			return err
		}
		a.dropPrompt(ctx, s, old) // that of an attempt which lost a race
		if s, err = a.draftSchedule(ctx, caller, old, in); err != nil {
			return err
		}
		if s.EnvironmentID != old.EnvironmentID {
			tx.Delete(ctx, control.Use{Of: old.EnvironmentID, By: id}.Key())
			tx.Put(control.Use{Of: s.EnvironmentID, By: id})
		}
		a.putSchedule(tx, &s, "updated")
		tx.Put(audit.New(caller.Actor, "schedule.updated", id, map[string]any{"enabled": s.Enabled, "runtimeMode": s.RuntimeMode}, now))
		tx.After(func(ctx context.Context) { a.dropPrompt(ctx, old, s) })
		return nil
	})
	return a.wholeSchedule(ctx, s, err)
}

// DeleteSchedule ends a schedule, and leaves its runs to the worker. Its thread becomes an ordinary one.
func (a *App) DeleteSchedule(ctx context.Context, by audit.Actor, id string) (s schedule.Schedule, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if s, err = readSchedule(ctx, tx, by.UserID, id); err != nil {
			return err
		}
		s.Disable("")
		s.Deleted = true
		s.CheckAt = now
		a.putSchedule(tx, &s, "deleted")
		tx.Delete(ctx, control.Use{Of: s.EnvironmentID, By: id}.Key())
		tx.Put(audit.New(by, "schedule.deleted", id, nil, now))
		return nil
	})
	return s, err
}

// Schedule reads one.
func (a *App) Schedule(ctx context.Context, userID, id string) (schedule.Fields, error) {
	s, err := readSchedule(ctx, a.Table, userID, id)
	return a.wholeSchedule(ctx, s, err)
}

// Schedules lists an account's, and sums up all of them.
func (a *App) Schedules(ctx context.Context, userID string, request PageRequest) (page Page[schedule.Fields], overview schedule.Overview, err error) {
	all, err := readSchedules(ctx, a.Table, userID)
	if err != nil {
		return page, overview, err
	}
	for _, s := range all {
		overview.Add(s)
	}
	page, err = list(ctx, a, schedule.All(userID), request, func(s schedule.Schedule) (*schedule.Fields, error) {
		return map[bool]*schedule.Fields{false: &s.Fields}[s.Deleted], nil
	})
	if err != nil {
		return page, overview, err
	}
	return page, overview, nil
}

// PreviewRequest asks when a schedule would run.
type PreviewRequest struct {
	schedule.TimingInput
	From  wire.String `json:"from,omitempty" doc:"The times follow this one. By default now."`
	Count *int        `json:"count,omitempty" doc:"From 1 to 100. By default 5."`
}

// Preview is a timing as it would be stored, and its next times.
type Preview struct {
	schedule.Timing
	Runs []wire.Time `json:"runs"`
}

// PreviewSchedule stores nothing.
func (a *App) PreviewSchedule(in PreviewRequest) (out Preview, err error) {
	from := a.Now()
	count := *cmp.Or(in.Count, new(5))
	if count < 1 || count > maxPreviewRuns {
		return out, fault.Field("count", "must be from 1 to %d", maxPreviewRuns)
	}
	if in.From != "" {
		if from, err = schedule.ReadTime("from", in.From, in.TimeZone); err != nil {
			return out, err
		}
	}
	if out.Timing, err = in.Over(schedule.Timing{}, from); err != nil {
		return out, err
	}
	next, err := out.Calendar()
	if err == nil {
		out.Runs = next.After(from, count)
	}
	return out, err
}

// schedulesOn calls handle for each schedule of an environment.
func (a *App) schedulesOn(ctx context.Context, env environment.Environment, handle func(schedule.Schedule) error) error {
	return each(ctx, a, control.Uses(env.ID, schedule.Prefix), func(use control.Use) error {
		s, found, err := table.Find[schedule.Schedule](ctx, a.Table, schedule.Key(env.UserID, use.By))
		if !found || s.Deleted {
			return err
		}
		return handle(s)
	})
}

// checkNotScheduled keeps prompts and settings off a schedule's thread. The gateway's own pass: runs, and what wakes an agent.
func (a *App) checkNotScheduled(ctx context.Context, c command.Command) error {
	id, made := schedule.OfThread(string(c.ThreadID))
	if !made || !c.Intent.Ordered() || c.ScheduleID != "" || c.Submitter.Type == audit.System {
		return nil
	}
	s, found, err := table.Find[schedule.Schedule](ctx, a.Table, schedule.Key(c.UserID, id))
	if !found || s.Deleted || s.ThreadID != string(c.ThreadID) {
		return err
	}
	label, _ := clip.Line(s.Label, 60)
	return fault.New(fault.Conflict, "schedule_thread", "This thread belongs to the schedule %q. Run or edit the schedule, or use another thread.", label).With("scheduleId", id)
}
