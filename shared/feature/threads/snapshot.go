package threads

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Snapshot is an environment's projection.
type Snapshot struct {
	Environment environment.View `json:"environment"`
	Snapshot    struct {
		Projects []protocol.Project `json:"projects"`
		Threads  []protocol.Thread  `json:"threads"`
	} `json:"snapshot"`
	Screen          *thread.Screen           `json:"screen"`
	Harnesses       catalogue.Harnesses      `json:"harnesses"`
	ModelSelection  *protocol.ModelSelection `json:"modelSelection"`
	SessionFailures []SessionFailure         `json:"sessionFailures"`
	thread.Freshness
	Recent     bool        `json:"recent,omitempty" doc:"True if the pages go from the most recent threads to the oldest."`
	NextCursor wire.String `json:"nextCursor" doc:"Leads to more threads. Projects are on the first page."`
}

// SessionFailure is a thread whose agent last ended in an error.
type SessionFailure struct {
	ThreadID string `json:"threadId"`
	Title    string `json:"title"`
	Message  string `json:"message"`
}

// Snapshot reads the projection, with no trip to the machine.
func (f *Feature) Snapshot(ctx context.Context, userID, id string, page core.PageRequest, recentFirst bool) (Snapshot, error) {
	env, err := f.machines.Owned(ctx, userID, id)
	if err != nil {
		return Snapshot{}, err
	}
	now := f.Now()
	if env.Screen() == nil {
		failure := cmp.Or(env.Failure(now), &environment.Failure{Reason: "unknown", Retryable: true, Message: "The machine is still connecting."})
		return Snapshot{}, fault.New(fault.Upstream, "snapshot_unavailable", "This machine has not shown its threads yet. %s", failure.Message).
			With("environment", env.View(now)).With("cause", failure.Message).With("reason", failure.Reason).With("failure", failure)
	}
	out := Snapshot{Environment: env.View(now), Screen: env.Screen(), Recent: recentFirst}
	known, err := machines.StoredCatalogue(ctx, f.Table, env)
	if err != nil {
		return out, err
	}
	out.Harnesses = known.Harnesses().Awake(env.Workspace)
	out.ModelSelection = out.Harnesses.Resolve()
	readPage := f.threadPage
	if recentFirst {
		readPage = f.recentPage
	}
	threads, err := readPage(ctx, env, page)
	if err != nil {
		return out, err
	}
	out.Freshness = env.FreshnessOf(threads.Items, now)
	out.SessionFailures = sessionFailures(threads.Items)
	out.Snapshot.Threads = threads.Items
	out.Snapshot.Projects = []protocol.Project{}
	out.NextCursor = threads.NextCursor
	if page.Cursor != "" {
		return out, nil
	}
	projects, err := f.Projects(ctx, env)
	out.Snapshot.Projects = projects.Items
	return out, err
}

func (f *Feature) recentPage(ctx context.Context, env environment.Environment, page core.PageRequest) (core.Page[protocol.Thread], error) {
	return core.List(ctx, f.Table, thread.Recent(env.ID), page, func(listing thread.Listing) (*protocol.Thread, error) {
		return f.Find(ctx, env, listing.ThreadKey)
	})
}

func (f *Feature) threadPage(ctx context.Context, env environment.Environment, page core.PageRequest) (core.Page[protocol.Thread], error) {
	threads, err := core.List(ctx, f.Table, env.Scope().Range(protocol.KindThread), page, func(row thread.Row) (*protocol.Thread, error) {
		return row.Record.Thread, nil
	})
	slices.SortFunc(threads.Items, func(x, y protocol.Thread) int { return cmp.Compare(x.CreatedAt, y.CreatedAt) })
	return threads, err
}

func sessionFailures(threads []protocol.Thread) []SessionFailure {
	failures := []SessionFailure{}
	for _, t := range threads {
		if t.Session != nil && t.Session.LastError != nil {
			failures = append(failures, SessionFailure{ThreadID: t.ID, Title: t.Title, Message: *t.Session.LastError})
		}
	}
	return failures
}

// Projects lists a machine's first page of projects, oldest first.
func (f *Feature) Projects(ctx context.Context, env environment.Environment) (core.Page[protocol.Project], error) {
	project := func(row thread.Row) (*protocol.Project, error) { return row.Record.Project, nil }
	projects, err := core.List(ctx, f.Table, env.Scope().Range(protocol.KindProject), core.PageRequest{Limit: core.MaxPageLimit}, project)
	slices.SortFunc(projects.Items, func(x, y protocol.Project) int { return cmp.Compare(x.CreatedAt, y.CreatedAt) })
	return projects, err
}
