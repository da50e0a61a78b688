package devices

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// changeSelf changes the calling device, whoever owns it by now. It checks the
// secret again, so that nothing is committed on the strength of one that has died.
func (f *Feature) changeSelf(ctx context.Context, caller core.Caller, change func(*table.Tx, *device.Device, wire.Time) error) (d device.Device, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		tx.Recall(caller.DeviceItem)
		d, _, err = device.Records.Find(ctx, tx, caller.Device.ID)
		if err != nil {
			return err
		}
		if err := d.Admit(caller.DeviceSecret, caller.Admits, now); err != nil {
			return err
		}
		return change(tx, &d, now)
	})
	return d, err
}

// auditSelf notes a device's own act in its owner's log, if it has an owner.
func auditSelf(tx *table.Tx, d *device.Device, action string, metadata map[string]any, now wire.Time) {
	if d.UserID != "" {
		tx.Put(audit.New(audit.Actor{UserID: d.UserID, Type: audit.Device, ID: wire.String(d.ID)}, action, d.ID, metadata, now))
	}
}

func credentialRefresh(deviceID, reason string, now wire.Time) feed.Event {
	data := map[string]any{"deviceId": deviceID, "resources": []string{"config", "controls", "display"}, "reason": reason, "changedAt": now}
	return feed.New("device.refresh", data).To(feed.Audience{DeviceID: deviceID})
}

// RotateSecret asks a device for a new secret, which its owner never sees.
func (f *Feature) RotateSecret(ctx context.Context, by audit.Actor, id string, restart bool) (view device.View, created bool, err error) {
	view, err = f.Change(ctx, by.UserID, id, func(tx *table.Tx, d *device.Device, now wire.Time) error {
		if d.Revoked() {
			return fault.Missing(device.Records.Noun)
		}
		created = d.StartRotation(device.PurposeRotate, restart, now)
		if created {
			tx.Put(d, audit.New(by, "device.secret_rotation_started", id, map[string]any{"rotationId": d.CredentialRotation.ID}, now))
			f.feeds.Emit(tx, by.UserID, credentialRefresh(id, "secret-rotation-started", now))
		}
		return nil
	})
	return view, created, err
}

// StageSecret stores a device's next secret beside its present one.
func (f *Feature) StageSecret(ctx context.Context, caller core.Caller, step device.RotationStep, secret string) (device.Device, error) {
	return f.changeSelf(ctx, caller, func(tx *table.Tx, d *device.Device, now wire.Time) error {
		err := d.Stage(step, secret, now)
		tx.Put(d)
		return err
	})
}

// AcknowledgeSecret ends the old secret, and the sockets that were opened with it.
func (f *Feature) AcknowledgeSecret(ctx context.Context, caller core.Caller, step device.RotationStep) (d device.Device, replayed bool, err error) {
	d, err = f.changeSelf(ctx, caller, func(tx *table.Tx, d *device.Device, now wire.Time) (err error) {
		replayed, err = d.Acknowledge(step, caller.DeviceSecret, now)
		if replayed || err != nil {
			return err
		}
		tx.Put(d)
		auditSelf(tx, d, "device.secret_rotated", map[string]any{"rotationId": step.RotationID}, now)
		f.feeds.Emit(tx, d.UserID, credentialRefresh(d.ID, "secret-rotation-completed", now))
		// One that this misses is sent nothing more, and is closed when it next speaks.
		tx.After(func(ctx context.Context) {
			f.Warn(ctx, "close a device's sockets", f.feeds.CloseAll(ctx, d.UserID, d.ID))
		})
		return nil
	})
	return d, replayed, err
}
