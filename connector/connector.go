// Package connector runs on the user's machine: it dials the gateway, gives its
// requests to the hosts, and keeps the gateway's copy of the threads current.
package connector

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"agentcontroller/connector/awake"
	"agentcontroller/connector/host"
	"agentcontroller/connector/host/t3"
	"agentcontroller/connector/hosts"
	"agentcontroller/connector/jobs"
	"agentcontroller/connector/journal"
	"agentcontroller/connector/link"
	"agentcontroller/connector/once"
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
	// AgentEnvironment is what this machine's own agents are given. Program is the agentctl that serves their tools.
	AgentEnvironment []string
	Program          string
	// StandIns is set only by the simulation.
	StandIns StandIns
	// ToolsFile replaces the folder's own file of tools.
	ToolsFile tools.File
	// Simulated is what is reported until T3 has said so itself.
	Simulated bool
	// OnChange hears each change of the link or of a host. It must not wait.
	OnChange func(Runtime)
}

func (o Options) hello(journalID string) protocol.Hello {
	return protocol.Hello{
		JournalID:        journalID,
		ConnectorVersion: o.Version,
		Platform:         runtime.GOOS + "-" + runtime.GOARCH,
		Capabilities:     append(protocol.Methods(), protocol.Attachments, protocol.Worktrees),
	}
}

// ConnectorID is empty for a folder that is not enrolled, or cannot be read. It leaves the keychain alone.
func (f Folder) ConnectorID() string {
	state, _ := f.read() // whoever uses the folder is told what is wrong
	return state.ConnectorID
}

// Run serves an enrolled folder until ctx ends, or the gateway ends the link for good.
func Run(ctx context.Context, options Options) error {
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
	folders, err := options.openFolders()
	if err != nil {
		return err
	}
	defer folders.Close()
	own, err := options.openLocal(folders)
	if err != nil {
		return err
	}
	defer own.Close()

	group, life := errgroup.WithContext(ctx)
	relay := link.New(state.Client, options.hello(memory.ID), options.Clock)
	keeper := awake.New()
	x := &dispatcher{Options: options, life: life, journal: memory, link: relay, gateway: state.Client, status: &status{Options: options}}
	x.queries = map[string]bool{}
	x.answered = map[string]bool{}
	x.watches = map[string]*watch{}
	x.index, err = x.openIndex()
	if err != nil {
		return err
	}
	defer x.index.Close()
	x.hosts, err = hosts.New(hosts.Config{
		Hosts: []host.Host{
			folders.Around(own),
			folders.Around(t3.NewHost(options.Folder, options.T3())),
		},
		Annotator:  folders,
		Replica:    relay.Replica,
		ProjectIDs: options.Folder.projectIDsPath(),
		Clock:      options.Clock,
		Log:        options.Log,
		Described:  func() { x.status.hostsChanged(*relay.Replica.Workspace()) },
		Working:    keeper.Set,
		Unlisted:   x.index.Sweep,
	})
	if err != nil {
		return err
	}
	x.folders = folders
	folders.Attach(x.hosts)
	x.Executor, err = once.Start(life, once.Config{Journal: memory, Link: relay, Gateway: state.Client, Hosts: x.hosts, Clock: options.Clock, Log: options.Log})
	if err != nil {
		return err
	}
	defer x.Wait()
	defer x.running.Wait()
	x.serveAgents()
	if options.Program != "" { // without it, nothing would call
		x.serveTerminals(own)
	}
	x.offerTools()
	x.processes = &jobs.Keeper{Root: options.Folder.jobsPath(), Journal: memory, Link: relay, Log: options.Log, StandIn: options.StandIns.Jobs}
	x.processes.Resume()
	x.running.Go(func() { x.processes.Run(life) })
	x.running.Go(x.watchDisk)
	group.Go(func() error { return options.runLink(life, relay, state.Client, x) })
	group.Go(func() error { return x.hosts.Run(life) })
	if state.KeepAwake {
		x.running.Go(func() { keeper.Run(life, options.Clock, options.Log) })
	}
	err = group.Wait()
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if errors.Is(err, link.ErrRevoked) {
		options.abandonJobs()
	}
	return err
}

// abandonJobs stops the jobs of a credential that has ended, since nobody could see or stop them any more.
func (o Options) abandonJobs() {
	if err := jobs.CancelAll(o.Folder.jobsPath()); err != nil {
		o.Log.Warn("Cannot stop the jobs. agentctl disconnect does.", "error", err)
	}
}

// EnvironmentID is the gateway's name for this folder's machine, under the same terms as ConnectorID.
func (f Folder) EnvironmentID() string {
	state, _ := f.read()
	return state.EnvironmentID
}
