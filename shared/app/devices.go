package app

import (
	"context"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var devices = kind[device.Device]{prefix: "dev", noun: "device", key: device.Key}

// CreateDevice registers a device and returns its secret, which is shown only this once.
// One that ends with its maker's token takes the place of that token's last such device.
func (a *App) CreateDevice(ctx context.Context, by audit.Actor, label, profile, model string, endsWithToken bool) (device.View, string, error) {
	chosen, known, err := a.findProfile(ctx, by.UserID, strings.ToLower(profile))
	profile = chosen.ID
	if err == nil && !known {
		err = errUnknownProfile
	}
	if err != nil {
		return device.View{}, "", err
	}
	now := a.Now()
	created, secret := device.New(by.UserID, label, profile, now)
	created.HardwareModel = wire.String(model)
	issued := withSecret[device.View]{Made: created.View(now), Secret: secret}
	err = createOnce(ctx, a, by, &issued, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := devices.find(ctx, tx, created.ID); landed || err != nil {
			return err
		}
		tx.Put(created, devices.entry(by.UserID, created.Order, created.ID), audit.New(by, "device.created", created.ID, map[string]any{"profile": profile}, now))
		if !endsWithToken {
			return nil
		}
		token, err := tokens.owned(ctx, tx, by.UserID, string(by.ID))
		if err != nil {
			return err
		}
		if !token.Live(now) {
			return errBadToken
		}
		err = a.revokeDeviceOf(ctx, tx, by, token, now)
		token.DeviceID = created.ID
		tx.Put(token)
		return err
	})
	return issued.Made, issued.Secret, err
}

// revokeDeviceOf revokes the device that ends with a token, if there is one.
func (a *App) revokeDeviceOf(ctx context.Context, tx *table.Tx, by audit.Actor, token account.Token, now wire.Time) error {
	d, found, err := devices.find(ctx, tx, token.DeviceID)
	if found && d.UserID == token.UserID {
		a.revokeDevice(tx, by, &d, now)
	}
	return err
}

func (a *App) revokeDevice(tx *table.Tx, by audit.Actor, d *device.Device, now wire.Time) {
	if !d.Revoked() {
		d.RevokedAt = now
		d.UpdatedAt = now
		tx.Put(d, audit.New(by, "device.revoked", d.ID, nil, now))
		a.emit(tx, by.UserID, credentialRefresh(d.ID, "revoked", now))
		a.cleanUpAfter(tx, work.NewCleanup(work.AfterCredential, by.UserID, d.ID, now))
	}
}

// Devices lists an account's devices.
func (a *App) Devices(ctx context.Context, userID string, page PageRequest) (Page[device.View], error) {
	return listOwned(ctx, a, devices, userID, page, func(d device.Device) (device.View, error) { return d.View(a.Now()), nil })
}

// Device reads one of an account's devices.
func (a *App) Device(ctx context.Context, userID, id string) (device.Device, error) {
	return devices.owned(ctx, a.Table, userID, id)
}

func (a *App) changeDevice(ctx context.Context, userID, id string, change func(*table.Tx, *device.Device, wire.Time) error) (view device.View, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		found, err := devices.owned(ctx, tx, userID, id)
		if err != nil {
			return err
		}
		err = change(tx, &found, now)
		view = found.View(now)
		return err
	})
	return view, err
}

// RevokeDevice kills a device's credential, and the holds that it raised. A repeat changes nothing.
func (a *App) RevokeDevice(ctx context.Context, by audit.Actor, id string) (device.View, error) {
	return a.changeDevice(ctx, by.UserID, id, func(tx *table.Tx, d *device.Device, now wire.Time) error {
		a.revokeDevice(tx, by, d, now)
		return nil
	})
}

// DeleteDevice removes a revoked device.
func (a *App) DeleteDevice(ctx context.Context, by audit.Actor, id string) (device.View, error) {
	return a.changeDevice(ctx, by.UserID, id, func(tx *table.Tx, d *device.Device, now wire.Time) error {
		if !d.Revoked() {
			return fault.New(fault.Conflict, "device_not_revoked", "This device can still sign in. Revoke it first, then delete it.")
		}
		tx.Delete(ctx, d.Key())
		tx.Delete(ctx, devices.entry(by.UserID, d.Order, id).Key())
		tx.Put(audit.New(by, "device.deleted", id, nil, now))
		a.emit(tx, by.UserID, deviceChanged(id, now))
		return nil
	})
}

// ConfigureDevice applies a patch to a device's config.
func (a *App) ConfigureDevice(ctx context.Context, by audit.Actor, id string, patch device.ConfigPatch) (device.View, error) {
	return a.changeDevice(ctx, by.UserID, id, func(tx *table.Tx, d *device.Device, now wire.Time) (err error) {
		if *d, err = d.Configure(patch, now); err != nil {
			return err
		}
		if chosen := string(patch.EnvironmentID.Value); chosen != "" {
			if _, err := environments.owned(ctx, tx, by.UserID, chosen); err != nil {
				return err
			}
			tx.Guard(environment.Key(chosen)) // against its being archived meanwhile
		}
		tx.Put(d, audit.New(by, "device.config_updated", id, map[string]any{"allowKeepRuntimeMode": d.Config.AllowKeepRuntimeMode}, now))
		return nil
	})
}

// Heartbeat stores what a device says about itself.
func (a *App) Heartbeat(ctx context.Context, caller Caller, report device.Report) (device.View, error) {
	d, err := a.changeSelf(ctx, caller, func(tx *table.Tx, d *device.Device, now wire.Time) error {
		*d = d.Heartbeat(report, now)
		tx.Put(d)
		return nil
	})
	return d.View(a.Now()), err
}
