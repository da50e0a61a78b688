package devices

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Authenticate checks a device's credential, and counts the call as presence.
// The caller has an account unless admits says otherwise.
func (f *Feature) Authenticate(ctx context.Context, id, secret string, admits device.Standing) (core.Caller, error) {
	caller, err := f.admitDevice(ctx, f.Table, id, secret, admits)
	if err == nil && caller.Device.Silent(f.Now()) {
		core.Touch(ctx, f.Core, caller.Device.Key(), func(d *device.Device, now wire.Time) { d.LastSeenAt = now })
	}
	return caller, err
}

// AuthenticateHeartbeat is AuthenticateDevice for the call that stores presence itself.
func (f *Feature) AuthenticateHeartbeat(ctx context.Context, id, secret string, admits device.Standing) (core.Caller, error) {
	reader := lastRead{Reader: f.Table}
	caller, err := f.admitDevice(ctx, &reader, id, secret, admits)
	caller.DeviceItem = reader.item
	return caller, err
}

// lastRead keeps the item that it read last.
type lastRead struct {
	table.Reader
	item table.Item
}

func (r *lastRead) Get(ctx context.Context, key table.Key) (_ table.Item, err error) {
	r.item, err = r.Reader.Get(ctx, key)
	return r.item, err
}

func (f *Feature) admitDevice(ctx context.Context, from table.Reader, id, secret string, admits device.Standing) (core.Caller, error) {
	found, _, err := device.Records.Find(ctx, from, id)
	if err != nil {
		return core.Caller{}, err
	}
	if err := found.Admit(secret, admits, f.Now()); err != nil {
		return core.Caller{}, err
	}
	return core.Caller{
		Actor:        audit.Actor{UserID: found.UserID, Type: audit.Device, ID: wire.String(id)},
		Device:       &found,
		DeviceSecret: secret,
		Admits:       admits,
	}, nil
}
