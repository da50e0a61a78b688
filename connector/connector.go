// Package connector is the laptop side: it dials the gateway, gives its
// requests to T3 Code, and keeps the gateway's copy of the threads current.
package connector

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime"
	"sync"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"agentcontroller/connector/awake"
	"agentcontroller/connector/jobs"
	"agentcontroller/connector/journal"
	"agentcontroller/connector/link"
	"agentcontroller/connector/t3"
	"agentcontroller/connector/tools"
	"agentcontroller/shared/protocol"
)

// Options is how a connector runs. Folder, Clock and Log are required.
type Options struct {
	Folder  Folder
	Clock   clockwork.Clock
	Log     *slog.Logger
	Version string
	// T3Token is used instead of pairing, and is not saved.
	T3Token string
	// PairingToken is a credential from a person, for Reach to spend.
	PairingToken string
	// TrustT3 lets Reach take up another T3 than the one it knew, because a person has just named it.
	TrustT3 bool
	// Pair replaces T3's command as the source of pairing credentials.
	Pair func(context.Context) (string, error)
	// T3Transport replaces the network between the connector and T3.
	T3Transport http.RoundTripper
	// ToolsFile replaces the folder's own file of tools.
	ToolsFile tools.File
	// Simulated is what is reported until T3 has said so itself.
	Simulated bool
	// OnChange hears each change of the link or of T3. It must not wait.
	OnChange func(Runtime)
}

func (o Options) pairingCredential(ctx context.Context, settings T3Settings) (string, error) {
	if o.Pair != nil {
		return o.Pair(ctx)
	}
	return t3.PairingCredential(ctx, settings.Bin, settings.BaseDir)
}

func (o Options) hello(journalID string) protocol.Hello {
	return protocol.Hello{JournalID: journalID, ConnectorVersion: o.Version, Platform: runtime.GOOS + "-" + runtime.GOARCH, Capabilities: append(protocol.Methods(), protocol.Attachments)}
}

// Enrol spends a connect code, and saves the state with its new credential.
func Enrol(ctx context.Context, state *State, server, code, label string, options Options) error {
	client, environmentID, err := link.Enrol(ctx, server, code, label, options.hello(""))
	if err != nil {
		return err
	}
	state.Client, state.EnvironmentID, state.Rotation = client, environmentID, Rotation{}
	return options.Folder.Save(*state)
}

// Run serves an enrolled folder until ctx ends, or the gateway ends the link for good.
func Run(ctx context.Context, options Options) error {
	options.PairingToken, options.TrustT3 = "", false // those were for one call of Reach
	state, err := options.Folder.Load()
	if err != nil {
		return err
	}
	if state.Secret == "" {
		return ErrNotEnrolled
	}
	memory, err := journal.Open(options.Folder.journalPath(), state.ConnectorID)
	if err != nil {
		return err
	}
	defer memory.Close()

	group, life := errgroup.WithContext(ctx)
	relay, status := link.New(state.Client, options.hello(memory.ID), options.Clock), &status{Options: options}
	laptop := &workspace{Options: options, state: state, replica: relay.Replica, described: status.t3Changed, awake: awake.New(), changed: make(chan struct{})}
	x := &executor{Options: options, life: life, journal: memory, link: relay, gateway: state.Client, workspace: laptop, jobs: map[string]*job{}}
	defer x.running.Wait()
	x.serveAgents(status)
	x.offerTools()
	x.processes = &jobs.Keeper{Root: options.Folder.jobsPath(), Journal: memory, Link: relay, Log: options.Log}
	x.processes.Resume()
	x.running.Go(func() { x.processes.Run(life) })
	group.Go(func() error {
		if err := x.resume(); err != nil {
			return err
		}
		return options.runLink(life, relay, state.Client, handler{x, status})
	})
	group.Go(func() error { return laptop.run(life) })
	group.Go(func() error { return x.tidy(life) })
	if state.KeepAwake {
		group.Go(func() error {
			laptop.awake.Run(life, options.Clock, options.Log)
			return nil
		})
	}
	if err = group.Wait(); errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

type handler struct {
	*executor
	*status
}

// status tells people, and agentctl status, what has changed.
type status struct {
	Options
	mu      sync.Mutex
	runtime Runtime
}

// LinkChanged implements link.Handler.
func (s *status) LinkChanged(down error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case down == nil:
		s.Log.Info("Connected to the gateway.")
		s.runtime.Linked, s.runtime.LinkError, s.runtime.LastConnectedAt = true, "", s.Clock.Now()
	case down.Error() == s.runtime.LinkError:
		return
	default:
		s.Log.Warn("Not connected to the gateway; trying again.", "cause", down)
		s.runtime.Linked, s.runtime.LinkError = false, down.Error()
	}
	s.publish()
}

func (s *status) t3Changed(now protocol.Workspace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.runtime.T3
	if before != nil && before.Health == now.Health && before.Detail == now.Detail && before.TokenExpiresAt.Equal(now.TokenExpiresAt) {
		return
	}
	if now.Health == protocol.HealthReady {
		s.Log.Info("Connected to T3 Code.", "version", now.T3Version, "protocol", now.T3Protocol, "threads", now.Threads)
	}
	if now.Detail != "" {
		s.Log.Warn(now.Detail)
	}
	s.runtime.T3 = &now
	s.publish()
}

func (s *status) publish() {
	if err := s.Folder.writeJSON(s.Folder.runtimePath(), s.runtime); err != nil {
		s.Log.Warn("Cannot write the status file.", "error", err)
	}
	if s.OnChange != nil {
		s.OnChange(s.runtime)
	}
}
