package app

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/environment"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/thread"
	"agentcontroller/shared/wire"
)

var environments = kind[environment.Environment]{prefix: "env", noun: "environment", key: environment.Key}

// Environments lists an account's environments.
func (a *App) Environments(ctx context.Context, userID string, page PageRequest) (Page[environment.View], error) {
	return listOwned(ctx, a, environments, userID, page, func(e environment.Environment) (environment.View, error) {
		return e.View(a.Now()), nil
	})
}

// AwaitLive waits, until ctx ends, for a link opened after the given time to bring an environment up to date.
func (a *App) AwaitLive(ctx context.Context, id string, since wire.Time) (bool, error) {
	_, live, err := table.Await(ctx, a.Table, environment.Key(id), func(e environment.Environment) bool {
		return e.Current(a.Now()) && since.Reached(e.Link.ConnectedAt)
	})
	return live, err
}

// Check is the result of asking a laptop whether T3 answers.
type Check struct {
	Environment environment.View     `json:"environment"`
	Screen      *thread.Screen       `json:"screen,omitempty"`
	Error       string               `json:"error,omitempty"`
	Reason      wire.String          `json:"reason"`
	Failure     *environment.Failure `json:"failure"`
}

// CheckEnvironment makes a round trip to T3, and stores what it shows.
func (a *App) CheckEnvironment(ctx context.Context, userID, id string) (check Check, err error) {
	asked, err := environments.owned(ctx, a.Table, userID, id)
	if err != nil {
		return check, err
	}
	reply, answered, err := a.ask(ctx, asked, protocol.MethodProbe)
	if err != nil {
		return check, err
	}
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := environments.owned(ctx, tx, userID, id)
		if err != nil {
			return err
		}
		if env.Link.Generation == asked.Link.Generation {
			env.Unanswered = !answered
		}
		env.CheckedAt = now
		tx.Put(env)
		// The reply may have overtaken the record that says the same.
		if answered && reply.Workspace != nil {
			env.Workspace = reply.Workspace
		}
		check = Check{Environment: env.View(now), Screen: env.Screen(), Failure: env.Failure(now)}
		if failure := check.Failure; failure != nil {
			check.Screen, check.Error, check.Reason = nil, failure.Message, wire.String(failure.Reason)
		}
		return nil
	})
	return check, err
}

// Snapshot is an environment's projection.
type Snapshot struct {
	Environment environment.View `json:"environment"`
	Snapshot    struct {
		Projects []protocol.Project `json:"projects"`
		Threads  []protocol.Thread  `json:"threads"`
	} `json:"snapshot"`
	Screen          *thread.Screen   `json:"screen"`
	Harnesses       []any            `json:"harnesses"`
	ModelSelection  any              `json:"modelSelection"`
	SessionFailures []SessionFailure `json:"sessionFailures"`
	thread.Freshness
	NextCursor wire.String `json:"nextCursor" doc:"Leads to more threads. Projects are on the first page."`
}

// SessionFailure is a thread whose agent last ended in an error.
type SessionFailure struct {
	ThreadID string `json:"threadId"`
	Title    string `json:"title"`
	Message  string `json:"message"`
}

// Snapshot reads the projection, with no trip to the laptop.
func (a *App) Snapshot(ctx context.Context, userID, id string, page PageRequest) (Snapshot, error) {
	env, err := environments.owned(ctx, a.Table, userID, id)
	if err != nil {
		return Snapshot{}, err
	}
	now := a.Now()
	if env.Screen() == nil {
		failure := cmp.Or(env.Failure(now), &environment.Failure{Reason: "unknown", Retryable: true, Message: "The laptop is still connecting."})
		return Snapshot{}, fault.New(fault.Upstream, "snapshot_unavailable", "This environment has not shown its threads yet. %s", failure.Message).
			With("environment", env.View(now)).With("cause", failure.Message).With("reason", failure.Reason).With("failure", failure)
	}
	out := Snapshot{Environment: env.View(now), Screen: env.Screen(), Freshness: env.Freshness(now), Harnesses: []any{}, SessionFailures: []SessionFailure{}}
	threads, err := list(ctx, a, scopeOf(env).Range(protocol.KindThread), page, func(row thread.Row) (*protocol.Thread, error) {
		return row.Record.Thread, nil
	})
	if err != nil {
		return out, err
	}
	slices.SortFunc(threads.Items, func(x, y protocol.Thread) int { return cmp.Compare(x.CreatedAt, y.CreatedAt) })
	out.Snapshot.Threads, out.Snapshot.Projects, out.NextCursor = threads.Items, []protocol.Project{}, threads.NextCursor
	for _, t := range threads.Items {
		if t.Session != nil && t.Session.LastError != nil {
			out.SessionFailures = append(out.SessionFailures, SessionFailure{ThreadID: t.ID, Title: t.Title, Message: *t.Session.LastError})
		}
	}
	if page.Cursor != "" {
		return out, nil
	}
	projects, err := list(ctx, a, scopeOf(env).Range(protocol.KindProject), PageRequest{Limit: MaxPageLimit}, func(row thread.Row) (*protocol.Project, error) {
		return row.Record.Project, nil
	})
	slices.SortFunc(projects.Items, func(x, y protocol.Project) int { return cmp.Compare(x.CreatedAt, y.CreatedAt) })
	out.Snapshot.Projects = projects.Items
	return out, err
}

func scopeOf(env environment.Environment) thread.Scope {
	return thread.Scope{UserID: env.UserID, EnvironmentID: env.ID}
}
