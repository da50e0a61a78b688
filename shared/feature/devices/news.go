package devices

import (
	"context"
	"reflect"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// announceDevice tells consoles of a device that has changed, come or gone, and the device of its new config.
func (f *Feature) announceDevice(_ context.Context, tx *table.Tx, change table.Change[device.Device], now wire.Time) error {
	before := change.Before()
	after := change.After
	if change.Existed && !reflect.DeepEqual(before.Config, after.Config) {
		f.feeds.Emit(tx, after.UserID, feed.Refresh(feed.Audience{DeviceID: after.ID}, "config", "threads", "controls", "display"))
	}
	if !reflect.DeepEqual(news(before, now), news(after, now)) {
		f.feeds.Emit(tx, after.UserID, deviceChanged(after.ID, now))
	}
	if before.UserID != after.UserID {
		f.feeds.Emit(tx, before.UserID, deviceChanged(after.ID, now))
	}
	return nil
}

func deviceChanged(id string, now wire.Time) feed.Event {
	return feed.New("device.changed", map[string]any{"deviceId": id, "changedAt": now})
}

// news leaves out the gauges that move with every heartbeat, which a large fleet would flood a console with.
func news(d device.Device, now wire.Time) device.View {
	view := d.View(now)
	status := &view.Status
	view.LastSeenAt = wire.Time{}
	view.Connectivity = nil
	view.Presence = device.Presence{Online: view.Presence.Online}
	status.LastHeartbeatAt = wire.Time{}
	status.UptimeMs = nil
	status.FreeHeap = nil
	status.WifiRSSI = nil
	status.BatteryMv = nil
	return view
}

func (f *Feature) notifyOfDevice(ctx context.Context, tx *table.Tx, change table.Change[device.Device], now wire.Time) error {
	if d := change.After; d.UserID != "" && d.UserID != change.Before().UserID {
		return f.notify.RaiseNewCredential(ctx, tx, d.UserID, d.ID, now)
	}
	return nil
}
