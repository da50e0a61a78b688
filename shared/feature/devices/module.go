package devices

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/ratelimit"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive:   []core.Reaction{core.On(f.followToken), f.bindDevices, core.Following(device.Records, moveBinding), core.On(trackGatewayUses)},
		Notify:   []core.Reaction{core.On(f.notifyOfDevice)},
		Announce: []core.Reaction{core.On(f.announceDevice)},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"census": core.WorkOn(func(ctx context.Context, c census) error { return f.continueCensus(ctx, c.UserID) }),
	}
}

// Cleanups implements core.Module.
func (f *Feature) Cleanups() core.Cleanups {
	return core.Cleanups{
		work.AfterArchive: f.unbindAll,
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	switch of.Kind {
	case core.OfAccount:
		fleet := core.Listed(device.Records, of.UserID, func(id string) []core.Holding {
			return f.HoldingsOf(core.Holder{Kind: core.OfDevice, UserID: of.UserID, ID: id}).All()
		})
		fleet.Lasting = true
		return core.Holdings{
			Credentials: []core.Holding{fleet},
			Work:        []core.Holding{core.Beside("counters", census{UserID: of.UserID}.Key())},
			Records: []core.Holding{
				core.Beside("handover", device.HandoverKey(of.UserID, "")),
				core.Leading(core.Only("", device.GatewayProfiles{UserID: of.UserID}.Key()), ofGateways),
			},
		}
	case core.OfEnvironment:
		return core.Holdings{Records: []core.Holding{core.Beside("", table.Key{Partition: boundToThread(of.ID, "").Partition})}}
	case core.OfDevice:
		itself := core.Leading(core.Only("device", device.Key(of.ID)), func(d device.Device) []core.Holding {
			return append(Traces(of.ID), core.Only("", device.ClaimCode{Hash: d.ClaimCodeHash}.Key()))
		})
		itself.Erase = func(ctx context.Context, tx *table.Tx, key table.Key) error {
			return f.eraseDevice(ctx, tx, of.UserID, key)
		}
		return core.Holdings{Credentials: []core.Holding{itself}}
	default:
		return core.Holdings{}
	}
}

// Traces are a device's rows that name no account. They go with a unit that changes hands.
func Traces(deviceID string) []core.Holding {
	return append(
		core.RateCounters(deviceID, ratelimit.DeviceWrite, ratelimit.DeviceHeartbeat),
		core.Only("", media.LastTranscription{DeviceID: deviceID}.Key()),
	)
}
