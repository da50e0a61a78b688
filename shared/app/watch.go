package app

import (
	"context"

	"agentcontroller/shared/environment"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/thread"
	"agentcontroller/shared/wire"
)

// WatchView is a watch as the API shows it.
type WatchView struct {
	feed.Watch
	State     string      `json:"state" enum:"live,backoff" doc:"backoff while the laptop or T3 is away."`
	Sequence  int64       `json:"sequence"`
	Failures  int         `json:"failures"`
	LastError wire.String `json:"lastError"`
}

// ownedThread reads a thread of the projection.
func (a *App) ownedThread(ctx context.Context, userID, environmentID, threadID string) (environment.Environment, thread.Row, error) {
	env, err := environments.owned(ctx, a.Table, userID, environmentID)
	if err != nil {
		return env, thread.Row{}, err
	}
	row, found, err := table.Find[thread.Row](ctx, a.Table, scopeOf(env).LiveKey(protocol.KindThread, protocol.Key(threadID)))
	if err == nil && !found {
		err = fault.Missing("thread")
	}
	return env, row, err
}

// Watch starts or renews the lease on a thread's text in progress.
func (a *App) Watch(ctx context.Context, userID, environmentID, threadID string, visible *bool) (WatchView, error) {
	env, row, err := a.ownedThread(ctx, userID, environmentID, threadID)
	if err != nil {
		return WatchView{}, err
	}
	view := WatchView{Watch: feed.Watch{UserID: userID, EnvironmentID: env.ID, ThreadID: threadID}, State: "live", Sequence: row.Version.Sequence}
	if err := a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		known, _, err := table.Find[feed.Watch](ctx, tx, view.Key())
		view.VisibleUntil = known.VisibleUntil
		view.Watch = view.Renew(visible, now)
		tx.Put(view.Watch)
		return err
	}); err != nil {
		return view, err
	}
	a.askToWatch(ctx, env, threadID, protocol.MethodWatch)
	if failure := env.Failure(a.Now()); failure != nil {
		view.State, view.Failures, view.LastError = "backoff", 1, wire.String(failure.Message)
	}
	return view, nil
}

// Unwatch ends the lease, and reports whether there was one.
func (a *App) Unwatch(ctx context.Context, userID, environmentID, threadID string) (released bool, err error) {
	env, err := environments.owned(ctx, a.Table, userID, environmentID)
	if err != nil {
		return false, err
	}
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		watch, found, err := table.Find[feed.Watch](ctx, tx, feed.Watch{EnvironmentID: env.ID, ThreadID: threadID}.Key())
		if released = found && !watch.ExpiresAt.Reached(now); found {
			tx.Delete(ctx, watch.Key())
			tx.After(func(ctx context.Context) { a.askToWatch(ctx, env, threadID, protocol.MethodUnwatch) })
		}
		return err
	})
	return released, err
}

// askToWatch gets no answer. A lost one is mended by the next renewal.
func (a *App) askToWatch(ctx context.Context, env environment.Environment, threadID, method string) {
	if env.Online(a.Now()) {
		a.postToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, protocol.Request{Method: method, ThreadID: threadID}))
	}
}
