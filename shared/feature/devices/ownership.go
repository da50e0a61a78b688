package devices

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Claim spends a unit's code. Of two accounts that race for one, the first commit wins.
func (f *Feature) Claim(ctx context.Context, by audit.Actor, typed, label string) (view device.View, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		code, _, err := table.Find[device.ClaimCode](ctx, tx, device.ClaimCode{Hash: ident.HashCode(typed)}.Key())
		if err != nil {
			return err
		}
		d, found, err := device.Records.Find(ctx, tx, code.DeviceID)
		if err != nil {
			return err
		}
		if !found {
			return device.ErrBadClaimCode
		}
		repeated, err := d.Claim(code, by.UserID, label, now)
		view = d.View(now)
		if !repeated {
			tx.Put(d, device.Records.Entry(by.UserID, d.Order, d.ID), audit.New(by, "device.claimed", d.ID, nil, now))
		}
		return err
	})
	return view, err
}

// SetupCode gives an unclaimed unit a new code, unless it has a live one that it does not ask to replace.
func (f *Feature) SetupCode(ctx context.Context, caller core.Caller, replace bool) (d device.Device, code string, err error) {
	d, err = f.changeSelf(ctx, caller, func(tx *table.Tx, d *device.Device, now wire.Time) error {
		code = ""
		if d.UserID == "" && (replace || !d.Claimable(now)) {
			if d.ClaimCodeHash != "" {
				tx.Delete(ctx, device.ClaimCode{Hash: d.ClaimCodeHash}.Key())
			}
			var pointer device.ClaimCode
			pointer, code = d.NewClaimCode(now)
			tx.Put(d, pointer)
		}
		return nil
	})
	return d, code, err
}

// Transfer takes a device out of its account at once. All else that it has
// made is keyed or checked by its owner, and so stays behind.
func (f *Feature) Transfer(ctx context.Context, by audit.Actor, id, label string) (view device.View, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		d, found, err := device.Records.Find(ctx, tx, id)
		if err != nil {
			return err
		}
		if !found {
			return fault.Missing(device.Records.Noun)
		}
		earlier, _, err := table.Find[device.Handover](ctx, tx, device.HandoverKey(by.UserID, id))
		view = earlier.Unit
		if err != nil || (d.UserID != by.UserID && now.Before(earlier.Expiry())) {
			return err
		}
		if d.UserID != by.UserID || d.Revoked() {
			return fault.Missing(device.Records.Noun)
		}
		unit := d.Release(label, now)
		view = unit.View(now)
		tx.Put(unit, device.Handover{UserID: by.UserID, Unit: view, At: now}, audit.New(by, "device.transfer_reset", id, nil, now))
		tx.Delete(ctx, device.Records.Entry(by.UserID, d.Order, id).Key())
		tx.Delete(ctx, media.LastTranscription{DeviceID: id}.Key())
		f.feeds.Emit(tx, by.UserID, credentialRefresh(id, "transfer-reset", now))
		f.CleanUpAfter(tx, work.NewCleanup(work.AfterCredential, by.UserID, id, now))
		return nil
	})
	return view, err
}
