// Package workspace lists an account's projects and threads, and finds the one that a person means.
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// recentThreads is how many of a machine's threads are read first: those whose latest turns began last.
const recentThreads = 50

// Machine is where a thread or a project is.
type Machine struct {
	EnvironmentID    string `json:"environmentId"`
	EnvironmentLabel string `json:"environmentLabel"`
	Simulated        bool   `json:"simulated"`
	Stale            bool   `json:"stale"`
}

// retired is true for an earlier simulation, which will never answer.
func (m Machine) retired() bool { return m.Simulated && m.Stale }

// Thread is a thread and where it is.
type Thread struct {
	protocol.Thread
	Machine
}

// Place addresses it.
func (t Thread) Place() apiclient.Place {
	return apiclient.Place{EnvironmentID: t.EnvironmentID, ThreadID: t.ID}
}

// Project is a project and where it is.
type Project struct {
	protocol.Project
	Machine
}

// Workspace is all that an account's machines have.
type Workspace struct {
	// Threads has those of machines that are connected first, and then the most recently active.
	Threads  []Thread
	Projects []Project
	// partial is true when older threads were left unread.
	partial bool
}

// Read takes the gateway's copy, so it needs no machine to be awake.
func Read(ctx context.Context, gateway *apiclient.Client) (Workspace, error) {
	return ReadEnough(ctx, gateway, nil)
}

// ReadEnough takes every project and each machine's recent threads, and the older threads only if those are not enough.
func ReadEnough(ctx context.Context, gateway *apiclient.Client, enough func(Workspace) bool) (Workspace, error) {
	var listed struct{ Environments []environment.View }
	if err := gateway.Get(ctx, "/v1/t3/environments?limit=1000", &listed); err != nil {
		return Workspace{}, err
	}
	var shown []environment.View
	for _, env := range listed.Environments {
		if env.Health.Snapshot != nil {
			shown = append(shown, env)
		} else if env.ConnectorID != "" && !gateway.Quiet {
			cli.Note("%s has not shown its threads yet. %s", env.Label, env.Health.LastError)
		}
	}
	if enough != nil {
		if w, err := read(ctx, gateway, shown, true); err != nil || !w.partial || enough(w) {
			return w, err
		}
	}
	return read(ctx, gateway, shown, false)
}

func read(ctx context.Context, gateway *apiclient.Client, machines []environment.View, onlyRecent bool) (Workspace, error) {
	w := Workspace{Threads: []Thread{}}
	for _, env := range machines {
		if err := w.add(ctx, gateway, env, onlyRecent); err != nil {
			return w, err
		}
	}
	slices.SortFunc(w.Threads, func(x, y Thread) int {
		switch {
		case x.Stale == y.Stale:
			return cmp.Compare(y.UpdatedAt, x.UpdatedAt)
		case x.Stale:
			return 1
		default:
			return -1
		}
	})
	return w, nil
}

func (w *Workspace) add(ctx context.Context, gateway *apiclient.Client, env environment.View, onlyRecent bool) error {
	query := "limit=1000"
	if onlyRecent {
		query = fmt.Sprint("recent=1&limit=", recentThreads)
	}
	var cursor wire.String
	for more := true; more; more = cursor != "" {
		var page threads.Snapshot
		if err := gateway.Get(ctx, apiclient.MachinePath(env.ID)+"/snapshot?"+query+"&cursor="+url.QueryEscape(string(cursor)), &page); err != nil {
			return err
		}
		machine := Machine{EnvironmentID: env.ID, EnvironmentLabel: env.Label, Simulated: env.Simulated, Stale: env.Freshness != "live"}
		for _, t := range page.Snapshot.Threads {
			thread := Thread{t, machine}
			thread.Stale = machine.Stale || !isReady(env, protocol.HostName(t.Host))
			w.Threads = append(w.Threads, thread)
		}
		for _, p := range page.Snapshot.Projects {
			w.Projects = append(w.Projects, Project{p, machine})
		}
		if cursor = page.NextCursor; page.Recent {
			w.partial = w.partial || cursor != ""
			break
		}
	}
	return nil
}

// isReady keeps a T3 Code that is closed from making the machine's other threads look offline.
func isReady(env environment.View, host string) bool {
	return slices.ContainsFunc(env.Hosts, func(h protocol.HostHealth) bool { return h.Host == host && h.Health == protocol.HealthReady })
}

// ProjectOf returns a thread's project. Until its machine has reported that, it has only its id.
func (w Workspace) ProjectOf(t Thread) Project {
	if at := slices.IndexFunc(w.Projects, func(p Project) bool { return p.has(t) }); at >= 0 {
		return w.Projects[at]
	}
	return Project{protocol.Project{ID: t.ProjectID}, t.Machine}
}

func (p Project) has(t Thread) bool { return p.EnvironmentID == t.EnvironmentID && p.ID == t.ProjectID }

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
