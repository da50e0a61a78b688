package threads

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// OnHostOf returns an environment as it is for one thread or, before that is made, for its agent.
// Where the host cannot be told it is the whole. A machine with one host costs no read.
func (f *Feature) OnHostOf(ctx context.Context, env environment.Environment, threadID, instanceID string) (environment.Environment, error) {
	if !env.Uses(protocol.HostLocal) || !env.Uses(protocol.HostT3) {
		return env, nil
	}
	shown, err := f.Find(ctx, env, protocol.Key(threadID))
	if err != nil {
		return env, err
	}
	if shown != nil {
		return env.On(protocol.HostName(shown.Host)), nil
	}
	known, err := machines.StoredCatalogue(ctx, f.Table, env)
	return env.On(known.Harnesses().HostOf(instanceID)), err
}

// KeyAt locates the row of an agent's thread.
func KeyAt(place tool.Place) table.Key {
	return thread.Scope{UserID: place.UserID, EnvironmentID: place.EnvironmentID}.LiveKey(protocol.KindThread, protocol.Key(place.ThreadID))
}

// At returns nil for a thread that has ended.
func At(ctx context.Context, from table.Reader, place tool.Place) (*protocol.Thread, error) {
	row, _, err := table.Find[thread.Row](ctx, from, KeyAt(place))
	return row.Record.Thread, err
}

// EnvironmentWithThread reads an environment as it is for a thread, if the projection has that thread.
func (f *Feature) EnvironmentWithThread(ctx context.Context, userID, environmentID, threadID string) (environment.Environment, error) {
	env, err := f.machines.Owned(ctx, userID, environmentID)
	if err != nil {
		return env, err
	}
	shown, err := f.Find(ctx, env, protocol.Key(threadID))
	if err != nil {
		return env, err
	}
	if shown == nil {
		return env, fault.Missing("thread")
	}
	return env.On(protocol.HostName(shown.Host)), nil
}

// LatestTurn is nil for a row that is no thread, or has had no turn.
func LatestTurn(row thread.Row) *protocol.Turn {
	if row.Record.Thread == nil {
		return nil
	}
	return row.Record.Thread.LatestTurn
}

// Find returns nil for a thread that the machine does not list.
func (f *Feature) Find(ctx context.Context, env environment.Environment, key string) (*protocol.Thread, error) {
	row, _, err := table.Find[thread.Row](ctx, f.Table, env.Scope().LiveKey(protocol.KindThread, key))
	return row.Record.Thread, err
}

// PlacedThread is a thread and the project that it is in.
type PlacedThread struct {
	Thread  protocol.Thread   `json:"thread"`
	Project *protocol.Project `json:"project" doc:"Null while the machine has yet to report it."`
	thread.Freshness
}

// Get reads one thread from the projection.
func (f *Feature) Get(ctx context.Context, userID, environmentID, threadID string) (PlacedThread, error) {
	env, err := f.machines.Owned(ctx, userID, environmentID)
	if err != nil {
		return PlacedThread{}, err
	}
	shown, err := f.Find(ctx, env, protocol.Key(threadID))
	if err != nil {
		return PlacedThread{}, err
	}
	if shown == nil {
		return PlacedThread{}, fault.New(
			fault.NotFound,
			protocol.CodeNoThread,
			"This machine lists no such thread. It may be archived, deleted or not made yet.",
		)
	}
	row, _, err := table.Find[thread.Row](ctx, f.Table, env.Scope().LiveKey(protocol.KindProject, protocol.Key(shown.ProjectID)))
	return PlacedThread{Thread: *shown, Project: row.Record.Project, Freshness: env.On(protocol.HostName(shown.Host)).Freshness(f.Now())}, err
}

// FindProject refuses a project that the machine does not list.
func (f *Feature) FindProject(ctx context.Context, env environment.Environment, projectID string) (*protocol.Project, error) {
	row, found, err := table.Find[thread.Row](ctx, f.Table, env.Scope().LiveKey(protocol.KindProject, protocol.Key(projectID)))
	if err == nil && !found {
		err = fault.Missing("project")
	}
	return row.Record.Project, err
}
