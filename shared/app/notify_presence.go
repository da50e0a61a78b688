package app

import (
	"context"

	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func (n notifier) environmentChanged(ctx context.Context, change table.Change[environment.Environment]) error {
	env := change.After
	if was := change.Before(); was.Leased() && was.WhollyCurrent(n.now) && env.Leased() && env.WhollyCurrent(n.now) {
		return nil // all was well, and still is
	}
	before, _, err := table.Find[notification.Presence](ctx, n.tx, notification.Presence{EnvironmentID: env.ID}.Key())
	before.UserID = env.UserID
	before.EnvironmentID = env.ID
	presence, news := before.Follow(env, n.now)
	if err != nil || presence == before {
		return err
	}
	n.putWork(n.tx, presence)
	return n.raiseAbout(ctx, presence, news)
}

// checkLease notes a link that has fallen silent, which sets its Presence going.
func (a *App) checkLease(ctx context.Context, key table.Key) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, _, err := table.Find[environment.Environment](ctx, tx, key)
		if env.Leased() && env.LeaseEnd().Reached(now) {
			env.Link.Lapsed = true
			tx.Put(env)
		}
		return err
	})
}

// checkPresence tells the owner of a laptop, or its T3, that has stayed away.
func (a *App) checkPresence(ctx context.Context, key table.Key) error {
	if a.Disk.FullWithin(environment.Lease) {
		return nil // its heartbeats could not be stored
	}
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		before, found, err := table.Find[notification.Presence](ctx, tx, key)
		if !found {
			return err
		}
		env, found, err := environments.find(ctx, tx, before.EnvironmentID)
		if !found {
			tx.Delete(ctx, key)
			return err
		}
		presence, news := before.Check(env, now)
		if presence != before {
			a.putWork(tx, presence)
		}
		return notifier{App: a, tx: tx, now: now}.raiseAbout(ctx, presence, news)
	})
}

func (n notifier) raiseAbout(ctx context.Context, presence notification.Presence, news []notification.Kind) error {
	for _, kind := range news {
		if _, err := n.raise(ctx, presence.UserID, notification.Event{Kind: kind, EnvironmentID: wire.String(presence.EnvironmentID)}); err != nil {
			return err
		}
	}
	return nil
}
