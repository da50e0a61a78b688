package threads

import (
	"context"

	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// WatchView is a watch as the API shows it.
type WatchView struct {
	feed.Watch
	State     string      `json:"state" enum:"live,backoff" doc:"backoff while the machine or the thread's host is away."`
	Sequence  int64       `json:"sequence"`
	Failures  int         `json:"failures"`
	LastError wire.String `json:"lastError"`
}

// Watch starts or renews the lease on a thread's text in progress.
func (f *Feature) Watch(ctx context.Context, userID, environmentID, threadID string, visible *bool) (WatchView, error) {
	env, err := f.machines.Owned(ctx, userID, environmentID)
	if err != nil {
		return WatchView{}, err
	}
	// A thread that is being launched has no row yet.
	row, _, err := table.Find[thread.Row](ctx, f.Table, env.Scope().LiveKey(protocol.KindThread, protocol.Key(threadID)))
	if err != nil {
		return WatchView{}, err
	}
	if err := wire.Limit("threadId", threadID, wire.MaxLabel); err != nil {
		return WatchView{}, err
	}
	view := WatchView{Watch: feed.Watch{UserID: userID, EnvironmentID: env.ID, ThreadID: threadID}, State: "live", Sequence: row.Version.Sequence}
	renewed := false
	if err := f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		known, _, err := table.Find[feed.Watch](ctx, tx, view.Key())
		view.VisibleUntil = known.VisibleUntil
		renewed = now.Before(known.ExpiresAt.Time)
		if err == nil && !renewed {
			err = f.makeRoomToWatch(ctx, tx, env, now)
		}
		view.Watch = view.Renew(visible, now)
		tx.Put(view.Watch)
		return err
	}); err != nil {
		return view, err
	}
	status := map[string]any{"state": "live", "sequence": view.Sequence}
	if failure := env.On(row.Record.Host()).Failure(f.Now()); failure != nil {
		view.State = "backoff"
		view.Failures = 1
		view.LastError = wire.String(failure.Message)
		status["state"] = "reconnecting"
		status["error"] = failure.Message
	}
	events := []feed.Event{f.threadEvent("t3.thread.status", env.ID, threadID, status)}
	if !renewed {
		snapshot := map[string]any{"reset": true, "gap": false, "snapshotSequence": view.Sequence, "page": nil, "thread": row.Record.Thread}
		events = append(events, f.threadEvent("t3.thread.snapshot", env.ID, threadID, snapshot))
	}
	f.Warn(ctx, "publish events", f.feeds.Publish(ctx, userID, true, events...))
	f.askToWatch(ctx, env, threadID, protocol.MethodWatch)
	return view, nil
}

// makeRoomToWatch ends the watches that will be missed least. A screen that leaves a thread lets its watch lapse, so most are unused.
func (f *Feature) makeRoomToWatch(ctx context.Context, tx *table.Tx, env environment.Environment, now wire.Time) error {
	var live []feed.Watch
	err := table.Each(ctx, f.Table, feed.Watches(env.ID), func(watch feed.Watch) error {
		if !watch.ExpiresAt.Reached(now) {
			live = append(live, watch)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, watch := range feed.Surplus(live, protocol.MaxWatches-1, now) {
		f.endWatch(ctx, tx, env, watch, "replaced")
	}
	return nil
}

func (f *Feature) endWatch(ctx context.Context, tx *table.Tx, env environment.Environment, watch feed.Watch, reason string) {
	tx.Delete(ctx, watch.Key())
	f.feeds.Emit(tx, env.UserID, f.threadEvent("t3.thread.status", env.ID, watch.ThreadID, map[string]any{"state": "stopped", "reason": reason}))
	tx.After(func(ctx context.Context) { f.askToWatch(ctx, env, watch.ThreadID, protocol.MethodUnwatch) })
}

// Unwatch ends the lease, and reports whether there was one.
func (f *Feature) Unwatch(ctx context.Context, userID, environmentID, threadID string) (released bool, err error) {
	env, err := f.machines.Owned(ctx, userID, environmentID)
	if err != nil {
		return false, err
	}
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		watch, found, err := table.Find[feed.Watch](ctx, tx, feed.Watch{EnvironmentID: env.ID, ThreadID: threadID}.Key())
		released = found && !watch.ExpiresAt.Reached(now)
		if found {
			f.endWatch(ctx, tx, env, watch, "unwatched")
		}
		return err
	})
	return released, err
}

// ResumeWatches tells a connector that has just connected which threads are watched.
func (f *Feature) ResumeWatches(ctx context.Context, from environment.Connection) error {
	return table.Each(ctx, f.Table, feed.Watches(from.EnvironmentID), func(watch feed.Watch) error {
		if !watch.ExpiresAt.Reached(f.Now()) {
			f.machines.Post(ctx, from.ID, protocol.NewFrame(protocol.TypeRequest, protocol.Request{Method: protocol.MethodWatch, ThreadID: watch.ThreadID}))
		}
		return nil
	})
}

// PassOn gives text in progress to the owner's sockets. None of it is stored.
func (f *Feature) PassOn(ctx context.Context, from environment.Connection, live protocol.Live) error {
	env, err := machines.LinkEnvironment(ctx, f.Table, from)
	if err != nil {
		return err
	}
	if changes := live.Changes; changes != nil {
		hideFollowUps(changes.Changed)
		hideFollowUps(changes.Added)
	}
	data := map[string]any{"type": "message.updated", "sequence": live.Sequence, "event": live}
	return f.feeds.Publish(ctx, env.UserID, false, f.threadEvent("t3.thread.event", env.ID, live.ThreadID, data))
}

func (f *Feature) threadEvent(name, environmentID, threadID string, data map[string]any) feed.Event {
	data["environmentId"] = environmentID
	data["threadId"] = threadID
	data["observedAt"] = f.Now()
	return feed.New(name, data)
}

// askToWatch gets no answer. A lost one is mended by the next renewal.
func (f *Feature) askToWatch(ctx context.Context, env environment.Environment, threadID, method string) {
	if env.Online(f.Now()) {
		f.machines.PostToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, protocol.Request{Method: method, ThreadID: threadID}))
	}
}
