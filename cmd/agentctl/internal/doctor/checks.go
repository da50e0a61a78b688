// Package doctor tests each part of a connector's set-up, and changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"agentcontroller/cmd/agentctl/internal/localagents"
	"agentcontroller/connector"
	"agentcontroller/connector/host/t3"
	"agentcontroller/connector/host/t3/access"
	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
)

// Report is healthy unless a check that is not optional has failed.
type Report struct {
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

// Check is the result of one test.
type Check struct {
	ID     string `json:"id"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Optional marks a failure that the machine can do without.
	Optional bool `json:"optional,omitempty"`
}

// Verdict is its result in one word.
func (c Check) Verdict() string {
	switch {
	case c.OK:
		return "ok"
	case c.Optional:
		return "note"
	default:
		return "FAIL"
	}
}

// check adds a result, and reports whether it passed.
func (r *Report) check(id string, err error, format string, args ...any) bool {
	detail := fmt.Sprintf(format, args...)
	if err != nil {
		r.Healthy = false
		detail = err.Error()
	}
	r.Checks = append(r.Checks, Check{ID: id, OK: err == nil, Detail: detail})
	return err == nil
}

// Examine tests the connector whose folder the options name.
func Examine(ctx context.Context, state connector.State, options connector.Options) Report {
	report := Report{Healthy: true}
	report.checkGateway(ctx, options.Folder, state)
	sharesFolders := report.checkAgents(ctx, options.Folder)
	if access.InUse(state.T3Settings, state.Pairing) || !sharesFolders {
		report.checkT3(ctx, state, options)
	}
	return report
}

func (r *Report) checkGateway(ctx context.Context, folder connector.Folder, state connector.State) {
	if !state.Enrolled() {
		r.check("state", connector.ErrNotEnrolled, "")
		return
	}
	r.check("state", nil, "%s", folder.StatePath())
	info, err := os.Stat(folder.StatePath())
	if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		err = fmt.Errorf("others can read the connector's secrets. Run chmod 600 %s", folder.StatePath())
	}
	r.check("permissions", err, "only you can read the secrets")
	r.check("disk", folder.CheckDisk(), "the state folder can be written to")
	readable := r.checkStorage(folder, state)
	if state.Rotation != (connector.Rotation{}) {
		r.check("rotation", errors.New("a rotation was cut short. Finish it with agentctl rotate"), "")
	}
	if r.check("cloud", state.Health(ctx), "%s answers", state.Server) && readable {
		r.checkLink(ctx, state)
	}
}

func (r *Report) checkLink(ctx context.Context, state connector.State) {
	// The socket gets the secret that has just worked, since the next one would finish a rotation.
	var accepted link.Client
	err := state.WithWorkingSecret(ctx, func(client link.Client, ctx context.Context) error {
		accepted = client
		return client.CheckCredential(ctx)
	})
	if r.check("cloud_auth", err, "the gateway accepts this connector") {
		r.check("cloud_socket", accepted.Prove(ctx), "the gateway's WebSocket opens")
	}
}

func (r *Report) checkStorage(folder connector.Folder, state connector.State) bool {
	_, err := folder.Load()
	place := folder.StatePath()
	if state.SecretEntry != "" {
		place = "the OS keychain, under " + connector.KeychainService
	} else if state.Storage == connector.StorageKeychain {
		place += ", because no keychain took it"
	}
	return r.check("credential_storage", err, "the secret is in %s", place)
}

// checkAgents reports whether any folder is shared. An agent that is missing or cannot run is no fault while another can.
func (r *Report) checkAgents(ctx context.Context, folder connector.Folder) bool {
	shared, err := folder.Sharing().Read()
	if err == nil && len(shared.Projects) == 0 {
		return false
	}
	for _, project := range shared.Projects {
		if _, missing := os.Stat(project); missing != nil {
			err = fmt.Errorf("%s is gone. Stop sharing it with agentctl project remove", project)
		}
	}
	r.check("projects", err, "folders shared: %d", len(shared.Projects))
	providers, err := localagents.Probe(ctx, shared)
	providers = slices.DeleteFunc(providers, func(p protocol.Provider) bool { return !p.Installed })
	if len(providers) == 0 {
		if err == nil {
			err = errors.New("no coding agent is on PATH. See which are looked for with agentctl agent list")
		}
		r.check("agents", err, "")
	}
	anyRuns := slices.ContainsFunc(providers, func(p protocol.Provider) bool { return p.Status != "error" })
	for _, provider := range providers {
		switch {
		case provider.Status != "error":
			r.check(provider.InstanceID, nil, "%s %s can run", provider.DisplayName, provider.Version)
		case anyRuns:
			r.Checks = append(r.Checks, Check{ID: provider.InstanceID, Detail: provider.Message, Optional: true})
		default:
			r.check(provider.InstanceID, errors.New(provider.Message), "")
		}
	}
	return true
}

func (r *Report) checkT3(ctx context.Context, state connector.State, options connector.Options) {
	plain := func(err error) error {
		if err == nil {
			return nil
		}
		_, detail := access.Diagnose(err)
		return errors.New(detail)
	}
	reached, err := access.Find(ctx, state.T3Settings)
	if !r.check("t3", plain(err), "version %s at %s", reached.Descriptor.Version, reached.Server.URL) {
		return
	}
	options.Pair = func(context.Context) (string, error) { return "", errors.New("it has no token that works") }
	reached, err = connector.Reach(ctx, &state, options)
	if !r.check("t3_auth", plain(err), "the token lasts until %s", reached.Grant.ExpiresAt.Format(time.DateOnly)) {
		return
	}
	session, err := t3.Open(ctx, reached.Server, reached.Descriptor, reached.Grant.Token, state.Protocol, options.Clock)
	version := 0
	if err == nil {
		version = session.Protocol
		session.Close()
	}
	r.check("t3_capabilities", plain(err), "its threads can be read, by protocol %d", version)
}
