package app

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// environmentKind finds environments. Unless asked, it finds none that is archived.
type environmentKind struct{ kind[environment.Environment] }

var environments = environmentKind{kind[environment.Environment]{prefix: "env", noun: "environment", key: environment.Key}}

func (k environmentKind) owned(ctx context.Context, from table.Reader, userID, id string) (environment.Environment, error) {
	env, err := k.evenArchived(ctx, from, userID, id)
	switch {
	case env.Purged:
		return env, fault.Missing(k.noun)
	case env.Archived():
		return env, environment.ErrArchived
	}
	return env, err
}

// evenArchived is for what outlives an environment, such as its commands.
func (k environmentKind) evenArchived(ctx context.Context, from table.Reader, userID, id string) (environment.Environment, error) {
	return k.kind.owned(ctx, from, userID, id)
}

// activeEnvironments returns up to limit of those that are not archived, oldest first, and whether there are more.
func (a *App) activeEnvironments(ctx context.Context, userID string, limit int) (active []environment.Environment, more bool, err error) {
	entries, err := a.Table.Query(ctx, table.Query{Partition: environments.listName(userID), Limit: MaxPageLimit})
	for i := 0; err == nil && i < len(entries.Items) && len(active) <= limit; i++ {
		err = withRow(entries.Items[i], func(entry listEntry) error {
			env, found, err := a.findEnvironment(ctx, entry.ID)
			if found && !env.Archived() {
				active = append(active, env)
			}
			return err
		})
	}
	return active[:min(len(active), limit)], len(active) > limit || entries.Next != "", err
}

// refreshDevices tells an account's devices that its environments have changed.
func (a *App) refreshDevices(tx *table.Tx, userID string, which feed.Audience) {
	a.emit(tx, userID, feed.Refresh(which, "environments", "projects", "config", "threads", "controls", "display"))
}

// Environments lists an account's environments. In each page the archived ones come last.
func (a *App) Environments(ctx context.Context, userID string, page PageRequest) (Page[environment.View], error) {
	listed, err := listOwned(ctx, a, environments.kind, userID, page, func(e environment.Environment) (environment.View, error) {
		return a.asHeard(e).View(a.Now()), nil
	})
	slices.SortStableFunc(listed.Items, func(x, y environment.View) int { return x.ArchivedAt.Compare(y.ArchivedAt.Time) })
	return listed, err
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

// CheckEnvironment makes a round trip to its hosts, and stores what it shows.
func (a *App) CheckEnvironment(ctx context.Context, userID, id string) (Check, error) {
	env, err := a.ownedEnvironment(ctx, userID, id)
	if err == nil {
		env, err = a.probe(ctx, env)
	}
	return checkOf(env, a.Now()), err
}

func checkOf(env environment.Environment, now wire.Time) Check {
	check := Check{Environment: env.View(now), Screen: env.Screen(), Failure: env.Failure(now)}
	if failure := check.Failure; failure != nil {
		check.Screen = nil
		check.Error = failure.Message
		check.Reason = wire.String(failure.Reason)
	}
	return check
}

// probe returns the environment as a round trip to its hosts shows it.
func (a *App) probe(ctx context.Context, asked environment.Environment) (env environment.Environment, err error) {
	reply, answered, err := a.ask(ctx, asked, protocol.MethodProbe)
	if err != nil {
		return asked, err
	}
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if env, err = environments.owned(ctx, tx, asked.UserID, asked.ID); err != nil {
			return err
		}
		if env.Link.Generation == asked.Link.Generation {
			env.Unanswered = !answered
		}
		env.CheckedAt = now
		tx.Put(env)
		return nil
	})
	// The reply may have overtaken the record that says the same.
	if answered && reply.Workspace != nil {
		env.Workspace = reply.Workspace
	}
	return env, err
}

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
	env, err := a.ownedEnvironment(ctx, userID, id)
	if err != nil {
		return Snapshot{}, err
	}
	now := a.Now()
	if env.Screen() == nil {
		failure := cmp.Or(env.Failure(now), &environment.Failure{Reason: "unknown", Retryable: true, Message: "The machine is still connecting."})
		return Snapshot{}, fault.New(fault.Upstream, "snapshot_unavailable", "This environment has not shown its threads yet. %s", failure.Message).
			With("environment", env.View(now)).With("cause", failure.Message).With("reason", failure.Reason).With("failure", failure)
	}
	out := Snapshot{Environment: env.View(now), Screen: env.Screen()}
	known, err := storedCatalogue(ctx, a.Table, env)
	if err != nil {
		return out, err
	}
	out.Harnesses = known.Harnesses().Awake(env.Workspace)
	out.ModelSelection = out.Harnesses.Resolve()
	threads, err := a.threadPage(ctx, env, page)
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
	projects, err := list(ctx, a, scopeOf(env).Range(protocol.KindProject), PageRequest{Limit: MaxPageLimit}, func(row thread.Row) (*protocol.Project, error) {
		return row.Record.Project, nil
	})
	slices.SortFunc(projects.Items, func(x, y protocol.Project) int { return cmp.Compare(x.CreatedAt, y.CreatedAt) })
	out.Snapshot.Projects = projects.Items
	return out, err
}

func (a *App) threadPage(ctx context.Context, env environment.Environment, page PageRequest) (Page[protocol.Thread], error) {
	threads, err := list(ctx, a, scopeOf(env).Range(protocol.KindThread), page, func(row thread.Row) (*protocol.Thread, error) {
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

func scopeOf(env environment.Environment) thread.Scope {
	return thread.Scope{UserID: env.UserID, EnvironmentID: env.ID}
}
