package updates

import (
	"context"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// accountsPerMessage bounds one invocation's share of an announcement.
const accountsPerMessage = 10

func policyChanged(d device.Device, now wire.Time) feed.Event {
	p := d.FirmwarePolicy
	return feed.New("firmware.changed", map[string]any{
		"action": "policy", "deviceId": d.ID, "desiredVersion": p.DesiredVersion, "channel": p.Channel, "updateMode": p.UpdateMode, "changedAt": now,
	})
}

// announceOffers makes a device read its manifest when a rollout has pinned it.
func (f *Feature) announceOffers(_ context.Context, tx *table.Tx, now wire.Time) error {
	events := map[string][]feed.Event{}
	for _, change := range table.Changes[device.Device](tx) {
		d := change.After
		if d.FirmwarePolicy.RolloutPin == nil {
			continue
		}
		if was := change.Before().FirmwarePolicy; was.RolloutPin == nil || was.DesiredVersion != d.FirmwarePolicy.DesiredVersion {
			events[d.UserID] = append(events[d.UserID], policyChanged(d, now).To(feed.Audience{DeviceID: d.ID, NotOwner: true}))
		}
	}
	for userID, theirs := range events {
		f.feeds.Emit(tx, userID, theirs...)
	}
	return nil
}

// tellOfRelease leaves the telling to the work queue, since every account may be listening.
func (f *Feature) tellOfRelease(tx *table.Tx, action string, release firmware.Release, now wire.Time) {
	f.PutWork(tx, firmware.Announcement{ID: ident.New("job"), Action: action, Release: release.Summary, At: now})
}

func (f *Feature) announceRelease(ctx context.Context, announcement firmware.Announcement) error {
	query := feed.AllListening()
	query.After = announcement.After
	query.Limit = accountsPerMessage
	accounts, next, err := table.ReadPage[feed.Listening](ctx, f.Table, query)
	if err != nil {
		return err
	}
	r := announcement.Release
	event := feed.New("firmware.changed", map[string]any{
		"action":        announcement.Action,
		"version":       r.Version,
		"channel":       r.Channel,
		"hardwareModel": r.HardwareModel,
		"mandatory":     r.Mandatory,
		"changedAt":     announcement.At,
	}).To(feed.Audience{})
	for _, account := range accounts {
		f.Warn(ctx, "announce a release", f.feeds.Publish(ctx, account.UserID, true, event))
	}
	return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		stored, found, err := table.Find[firmware.Announcement](ctx, tx, announcement.Key())
		if !found || stored.After != announcement.After {
			return err // a repeat of this message got there first
		}
		stored.After = next
		if next == "" {
			tx.Delete(ctx, announcement.Key())
		} else {
			f.PutWork(tx, stored)
		}
		return nil
	})
}
