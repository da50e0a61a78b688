package app

import (
	"context"
	"reflect"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// announceDevices tells consoles of each device that has changed, come or gone.
func (a *App) announceDevices(_ context.Context, tx *table.Tx, now wire.Time) error {
	for _, change := range table.Changes[device.Device](tx) {
		before := change.Before()
		after := change.After
		if !reflect.DeepEqual(news(before, now), news(after, now)) {
			a.emit(tx, after.UserID, deviceChanged(after.ID, now))
		}
		if before.UserID != after.UserID {
			a.emit(tx, before.UserID, deviceChanged(after.ID, now))
		}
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
