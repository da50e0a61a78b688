package app

import (
	"context"

	"agentcontroller/shared/environment"
	"agentcontroller/shared/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func (n notifier) environmentChanged(ctx context.Context, change table.Change[environment.Environment]) error {
	env := change.After
	before, _, err := table.Find[notification.Presence](ctx, n.tx, notification.Presence{EnvironmentID: env.ID}.Key())
	before.UserID, before.EnvironmentID = env.UserID, env.ID
	presence, news := before.Follow(env, n.now)
	switch {
	case err != nil || presence == before:
		return err
	case env.Online(n.now) && presence.T3DownAt.IsZero():
		n.tx.Put(presence) // a message for every heartbeat would be wasted: tick finds the laptop that stops
	default:
		n.putWork(n.tx, presence)
	}
	return n.raiseAbout(ctx, presence, news)
}

// checkPresence tells the owner of a laptop, or its T3, that has stayed away.
func (a *App) checkPresence(ctx context.Context, key table.Key) error {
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
