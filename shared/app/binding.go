package app

import (
	"context"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// bindDevices switches a device to the thread that it has created, and takes devices off a thread that has gone.
func (a *App) bindDevices(ctx context.Context, tx *table.Tx, now wire.Time) error {
	release := func(scope thread.Scope, threadID, action string) {
		tx.After(func(ctx context.Context) {
			a.warn(ctx, "take devices off a thread", a.releaseDevices(ctx, scope, threadID, action))
		})
	}
	for _, change := range table.Changes[thread.Row](tx) {
		if change.After.GoneID != "" {
			release(change.After.Scope, change.After.GoneID, "archived") // T3's list does not say which way it went
		}
	}
	for _, change := range table.Changes[command.Command](tx) {
		switch c := change.After; {
		case c.Status != command.Completed:
		case c.Intent.Type == command.TypeDelete:
			release(thread.Scope{UserID: c.UserID, EnvironmentID: c.EnvironmentID}, string(c.ThreadID), "deleted")
		case c.Intent.Type == command.TypeCreate:
			d, _, err := devices.find(ctx, tx, string(c.DeviceID))
			if err != nil {
				return err
			}
			if d.UserID == c.UserID && string(d.Config.EnvironmentID) == c.EnvironmentID {
				d.Config.ThreadID = c.ThreadID
				putConfig(tx, d, c.Submitter, now)
			}
		}
	}
	return nil
}

func putConfig(tx *table.Tx, d device.Device, by audit.Actor, now wire.Time) {
	d.UpdatedAt = now
	tx.Put(d, audit.New(by, "device.config_updated", d.ID, nil, now))
}

// releaseDevices may be cut short. A device that it misses is told that its thread is gone, and picks another.
func (a *App) releaseDevices(ctx context.Context, scope thread.Scope, threadID, action string) error {
	cleared := 0
	err := each(ctx, a, boundToThread(scope.EnvironmentID, threadID), func(bound binding) error {
		return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
			d, _, err := devices.find(ctx, tx, bound.ID)
			if string(d.Config.EnvironmentID) == scope.EnvironmentID && string(d.Config.ThreadID) == threadID {
				d.Config.ThreadID = ""
				putConfig(tx, d, audit.Gateway(d.UserID), now)
				tx.After(func(context.Context) { cleared++ })
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	return a.publish(ctx, scope.UserID, true, threadsChanged(scope.EnvironmentID, threadID, action, "", cleared, a.Now()))
}
