package insight

import (
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/wire"
)

const (
	lowBatteryPercent = 20
	// maxVersions bounds what devices can make us store.
	maxVersions = 50
)

// FleetCounters sums up devices at one time.
type FleetCounters struct {
	Devices int `json:"devices"`
	Online  int `json:"online"`
	// InUse and the rest leave revoked devices out.
	InUse           int       `json:"inUse"`
	InUseOnline     int       `json:"inUseOnline"`
	LowBattery      int       `json:"lowBattery"`
	LowestBattery   *float64  `json:"lowestBattery"`
	LatestHeartbeat wire.Time `json:"latestHeartbeat"`
	Versions        Counts    `json:"versions"`
	Reconnects      int64     `json:"reconnects"`
	PairedDays      float64   `json:"pairedDays"`
}

// Add counts a device.
func (c *FleetCounters) Add(d device.View, now wire.Time) {
	online := 0
	if d.Presence.Online {
		online = 1
	}
	c.Devices++
	c.Online += online
	version := d.Status.FirmwareVersion.Or("unknown")
	if c.Versions[version] == 0 && len(c.Versions) >= maxVersions {
		version = "other"
	}
	c.Versions.add(version, 1)
	if d.Status.LastHeartbeatAt.After(c.LatestHeartbeat.Time) {
		c.LatestHeartbeat = d.Status.LastHeartbeatAt
	}
	if !d.RevokedAt.IsZero() {
		c.PairedDays += d.RevokedAt.Since(d.ClaimedAt).Hours() / 24
		return
	}
	c.InUse++
	c.InUseOnline += online
	c.PairedDays += now.Since(d.ClaimedAt).Hours() / 24
	if d.Connectivity != nil {
		c.Reconnects += d.Connectivity.ReconnectCount
	}
	if battery := d.Status.BatteryPercent; battery != nil {
		if *battery < lowBatteryPercent {
			c.LowBattery++
		}
		if c.LowestBattery == nil || *battery < *c.LowestBattery {
			c.LowestBattery = battery
		}
	}
}

// DeviceSummary covers an account's devices.
type DeviceSummary struct {
	Total                int       `json:"total" doc:"With the revoked ones, as online and offline are."`
	Online               int       `json:"online"`
	Offline              int       `json:"offline"`
	Revoked              int       `json:"revoked"`
	Missing              int       `json:"missing" doc:"Offline, and not revoked."`
	LowBatteryDevices    int       `json:"lowBatteryDevices" doc:"Under 20%."`
	LowestBatteryPercent *float64  `json:"lowestBatteryPercent"`
	LatestHeartbeatAt    wire.Time `json:"latestHeartbeatAt" nullable:"true"`
	FirmwareVersions     Counts    `json:"firmwareVersions"`
	Reconnects           int64     `json:"reconnects"`
	PairedDays           int       `json:"pairedDays" doc:"From claim until now or revocation, summed."`
	CountedAt            wire.Time `json:"countedAt" nullable:"true" doc:"Over 20 devices are counted at most once a minute."`
}

// Summary shows the counters.
func (c FleetCounters) Summary(countedAt wire.Time) DeviceSummary {
	return DeviceSummary{
		Total: c.Devices, Online: c.Online, Offline: c.Devices - c.Online, Revoked: c.Devices - c.InUse, Missing: c.InUse - c.InUseOnline,
		LowBatteryDevices: c.LowBattery, LowestBatteryPercent: c.LowestBattery, LatestHeartbeatAt: c.LatestHeartbeat,
		FirmwareVersions: c.Versions.shown(), Reconnects: c.Reconnects, PairedDays: int(c.PairedDays), CountedAt: countedAt,
	}
}
