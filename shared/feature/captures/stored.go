package captures

import (
	"cmp"
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Stored is an upload that has become media.
type Stored struct {
	Upload media.Upload
	Media  media.View
	Job    *media.Transcription
}

// store is the one commit in which an upload becomes media, and a controller's recording a transcription.
func (f *Feature) store(ctx context.Context, caller core.Caller, uploadID string, facts media.Facts, target media.Target) (Stored, error) {
	var u media.Upload
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		u, err = uploadOf(ctx, tx, caller.Actor, uploadID)
		if err != nil || u.Status == media.Finalized {
			return err
		}
		days, err := f.retention(ctx, u.UserID)
		if err != nil {
			return err
		}
		if err := u.CheckOpen(now); err != nil {
			return err
		}
		if err := f.aim(ctx, &u, target); err != nil {
			return err
		}
		m := u.Finalize(facts, now)
		m.KeepFor(days)
		if m.Sweep != nil {
			tx.Put(m.Sweep)
		}
		handoff, _, err := media.Handoffs.Find(ctx, tx, string(u.HandoffID))
		if err != nil {
			return err
		}
		m.ForDevice = cmp.Or(m.ForDevice, string(handoff.DeviceID))
		if m.Kind == media.Audio && m.Transcript == "" && (m.DeviceID != "" || m.HandoffID != "") {
			transcription := f.newTranscription(ctx, tx, &m, now)
			transcription.DeviceID = wire.String(m.ForDevice)
			transcription.MaySend = m.ForDevice != ""
			transcription.Network = caller.Network
			err = lineUp(ctx, tx, &transcription)
			f.PutWork(tx, transcription)
		}
		if u.HandoffID != "" && err == nil {
			err = completeHandoff(ctx, tx, handoff, m, now)
		}
		tx.Put(u, m, media.Files.Entry(m.UserID, m.Order, m.ID),
			audit.New(caller.Actor, "media.uploaded", m.ID, map[string]any{"kind": m.Kind, "sizeBytes": m.SizeBytes}, now))
		if err != nil {
			return err
		}
		return changeUsage(ctx, tx, u.UserID, func(usage *media.Usage) error {
			usage.Uploads--
			usage.Files++
			return nil
		})
	})
	if err != nil {
		return Stored{}, err
	}
	return f.showStored(ctx, caller.Actor, u)
}

// aim pins the thread, since the device may be set to another by the time that there is text.
func (f *Feature) aim(ctx context.Context, u *media.Upload, target media.Target) error {
	if u.HandoffID != "" {
		return nil
	}
	maker, _, err := device.Records.Find(ctx, f.Table, string(u.DeviceID))
	if err != nil {
		return err
	}
	if maker.UserID != u.UserID {
		maker.Config = device.Config{} // it has been handed on, and its thread is another's
	}
	u.EnvironmentID = cmp.Or(target.EnvironmentID, u.EnvironmentID, maker.Config.EnvironmentID)
	u.ThreadID = cmp.Or(target.ThreadID, u.ThreadID, maker.Config.ThreadID)
	// A file is named after its thread, which must not show a title of another account's.
	env, found, err := f.machines.Find(ctx, string(u.EnvironmentID))
	if !found || env.UserID != u.UserID {
		u.EnvironmentID = ""
	}
	return err
}

func (f *Feature) showStored(ctx context.Context, to audit.Actor, u media.Upload) (out Stored, err error) {
	m, found, err := f.findMedia(ctx, f.Table, string(u.MediaID))
	if err != nil {
		return out, err
	}
	if !found {
		return out, fault.New(fault.Gone, "media_gone", "This upload's media has been deleted, or has expired.")
	}
	if transcription, found, err := f.FindTranscription(ctx, string(m.JobID)); err != nil {
		return out, err
	} else if found && mayUse(to, transcription.DeviceID) {
		out.Job = &transcription
	}
	out.Upload = u
	out.Media, err = f.showMedia(ctx, to, m)
	return out, err
}
