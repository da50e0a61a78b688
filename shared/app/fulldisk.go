package app

import (
	"context"
	"sync"

	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/disk"
)

// ownedEnvironment reads an environment to show it, or to ask it something.
func (a *App) ownedEnvironment(ctx context.Context, userID, id string) (environment.Environment, error) {
	env, err := environments.owned(ctx, a.Table, userID, id)
	return a.asHeard(env), err
}

// findEnvironment is ownedEnvironment for any owner, archived or not.
func (a *App) findEnvironment(ctx context.Context, id string) (environment.Environment, bool, error) {
	env, found, err := environments.find(ctx, a.Table, id)
	return a.asHeard(env), found, err
}

// asHeard marks an environment whose news the gateway cannot store.
func (a *App) asHeard(env environment.Environment) environment.Environment {
	env.Unheard = a.Disk.Full()
	return env
}

// CheckDisk fails while the gateway's disk is full.
func (a *App) CheckDisk() error {
	if a.Disk.Full() {
		return disk.ErrFull
	}
	return nil
}

// tellOfFullDisk tells a laptop's owner that its news is lost on us. Nothing can be stored, so each target gets one try.
func (a *App) tellOfFullDisk(ctx context.Context, from environment.Connection) error {
	env, found, err := environments.find(ctx, a.Table, from.EnvironmentID)
	if err != nil {
		return err
	}
	if !found || !a.Disk.FirstNews(env.UserID) {
		return nil
	}
	now := a.Now()
	events := []feed.Event{feed.Changed(env.UserID, "", now), feed.Refresh(feed.Audience{}, "approvals", "display")}
	a.warn(ctx, "publish events", a.publish(ctx, env.UserID, false, events...))

	audience, err := readAudience(ctx, a.Table, env.UserID)
	if err != nil {
		return err
	}
	latest := notification.Latest{UserID: env.UserID}
	news := latest.Raise(notification.Event{Kind: notification.GatewayDiskFull}, now)
	var attempts sync.WaitGroup
	for _, target := range audience.Targets {
		wanted := target.Channel == notification.Webhook || audience.Preferences.Objection(news.Event, now) == ""
		if target.Live() && wanted {
			attempts.Go(func() {
				_, err := a.attempt(ctx, news.DeliveryTo(target), target)
				a.warn(ctx, "tell of a full disk", err)
			})
		}
	}
	attempts.Wait()
	return nil
}
