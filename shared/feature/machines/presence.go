package machines

import (
	"context"
	"reflect"

	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func (f *Feature) notifyOfPresence(ctx context.Context, tx *table.Tx, change table.Change[environment.Environment], now wire.Time) error {
	env := change.After
	if was := change.Before(); was.Leased() && was.WhollyCurrent(now) && env.Leased() && env.WhollyCurrent(now) {
		return nil // all was well, and still is
	}
	before, _, err := table.Find[notification.Presence](ctx, tx, notification.Presence{EnvironmentID: env.ID}.Key())
	before.UserID = env.UserID
	before.EnvironmentID = env.ID
	presence, news := before.Follow(env, now)
	if err != nil || presence == before {
		return err
	}
	f.PutWork(tx, presence)
	return f.raiseAbout(ctx, tx, presence, news, now)
}

// checkLease notes a link that has fallen silent, which sets its Presence going.
func (f *Feature) checkLease(ctx context.Context, key table.Key) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, _, err := table.Find[environment.Environment](ctx, tx, key)
		if env.Leased() && env.LeaseEnd().Reached(now) {
			env.Link.Lapsed = true
			tx.Put(env)
		}
		return err
	})
}

// checkPresence tells the owner of a machine, or its T3, that has stayed away.
func (f *Feature) checkPresence(ctx context.Context, key table.Key) error {
	if f.Disk.FullWithin(environment.Lease) {
		return nil // its heartbeats could not be stored
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		before, found, err := table.Find[notification.Presence](ctx, tx, key)
		if !found {
			return err
		}
		env, found, err := environment.Records.Find(ctx, tx, before.EnvironmentID)
		if !found {
			tx.Delete(ctx, key)
			return err
		}
		presence, news := before.Check(env, now)
		if presence != before {
			f.PutWork(tx, presence)
		}
		return f.raiseAbout(ctx, tx, presence, news, now)
	})
}

func (f *Feature) raiseAbout(ctx context.Context, tx *table.Tx, presence notification.Presence, news []notification.Kind, now wire.Time) error {
	for _, kind := range news {
		if _, err := f.notify.Raise(
			ctx,
			tx,
			presence.UserID,
			notification.Event{Kind: kind, EnvironmentID: wire.String(presence.EnvironmentID)},
			now,
		); err != nil {
			return err
		}
	}
	return nil
}

func (f *Feature) announceEnvironment(_ context.Context, tx *table.Tx, change table.Change[environment.Environment], now wire.Time) error {
	before := change.Before()
	after := change.After
	if before.Current(now) != after.Current(now) || before.Label != after.Label || !reflect.DeepEqual(before.Workspace, after.Workspace) {
		data := map[string]any{"environmentId": after.ID, "label": after.Label, "screen": after.Screen(), "stale": !after.Current(now), "observedAt": now}
		f.feeds.Emit(tx, after.UserID, feed.New("t3.snapshot", data).To(feed.Audience{EnvironmentID: after.ID}))
	}
	if change.Existed && before.Away(now) != after.Away(now) {
		f.feeds.Emit(tx, after.UserID, feed.Refresh(feed.Audience{EnvironmentID: after.ID}, "controls"))
	}
	return nil
}

func (f *Feature) notifyOfConnector(ctx context.Context, tx *table.Tx, change table.Change[environment.Connector], now wire.Time) error {
	if change.Existed {
		return nil
	}
	return f.notify.RaiseNewCredential(ctx, tx, change.After.UserID, change.After.ID, now)
}
