package captures

import (
	"cmp"
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

func handoffOf(ctx context.Context, from table.Reader, by audit.Actor, id string) (media.Handoff, error) {
	h, err := media.Handoffs.Owned(ctx, from, by.UserID, id)
	if err == nil && !mayUse(by, h.DeviceID) {
		return media.Handoff{}, fault.Missing(media.Handoffs.Noun)
	}
	return h, err
}

func putHandoff(ctx context.Context, tx *table.Tx, h media.Handoff, now wire.Time) error {
	open, _, err := table.Find[media.OpenHandoffs](ctx, tx, media.OpenHandoffs{UserID: h.UserID}.Key())
	if err != nil {
		return err
	}
	err = open.Note(h, now)
	tx.Put(h, open)
	return err
}

// CreateHandoff asks a phone for a capture, and returns the code, which is not kept.
func (f *Feature) CreateHandoff(ctx context.Context, caller core.Caller, request media.HandoffRequest) (media.HandoffView, string, error) {
	var deviceID wire.String
	if d := caller.Device; d != nil {
		deviceID = caller.ID
		request.EnvironmentID = cmp.Or(request.EnvironmentID, d.Config.EnvironmentID)
		request.ThreadID = cmp.Or(request.ThreadID, d.Config.ThreadID)
	}
	h, err := media.NewHandoff(caller.UserID, deviceID, request, f.Now())
	if err == nil {
		_, err = f.machines.Owned(ctx, caller.UserID, h.EnvironmentID)
	}
	if err != nil {
		return media.HandoffView{}, "", err
	}
	code := ident.Secret()[:32] // short enough for a small screen's QR code
	issued := core.WithSecret[media.HandoffView]{Made: h.HandoffView, Secret: code}
	err = core.CreateOnce(ctx, f.Core, caller.Actor, &issued, func(tx *table.Tx, now wire.Time) error {
		if _, landed, err := media.Handoffs.Find(ctx, tx, h.ID); landed || err != nil {
			return err
		}
		pointer := media.HandoffCode{Hash: ident.Hash(code), HandoffID: h.ID, CreatedAt: now}
		tx.Put(
			pointer,
			owned.StrayOf(h.UserID, "", pointer),
			owned.StrayOf(h.UserID, "handoff", h),
			audit.New(caller.Actor, "companion_handoff.created", h.ID, nil, now),
		)
		return putHandoff(ctx, tx, h, now)
	})
	return issued.Made, issued.Secret, err
}

// Handoff reads a handoff. A device sees only its own.
func (f *Feature) Handoff(ctx context.Context, by audit.Actor, id string) (media.HandoffView, error) {
	h, err := handoffOf(ctx, f.Table, by, id)
	return h.View(f.Now()), err
}

// ClaimHandoff spends a code. It needs the account's own owner, so a photo of the screen gives nothing away.
func (f *Feature) ClaimHandoff(ctx context.Context, by audit.Actor, code string) (view media.HandoffView, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		pointer, _, err := table.Find[media.HandoffCode](ctx, tx, media.HandoffCode{Hash: ident.Hash(code)}.Key())
		if err != nil {
			return err
		}
		h, _, err := media.Handoffs.Find(ctx, tx, pointer.HandoffID)
		if err != nil {
			return err
		}
		if h.UserID != by.UserID {
			return media.ErrNoHandoff
		}
		if err := h.Claim(now); err != nil {
			return err
		}
		view = h.View(now)
		tx.Put(audit.New(by, "companion_handoff.claimed", h.ID, nil, now))
		return putHandoff(ctx, tx, h, now)
	})
	return view, err
}

// CancelHandoff has no effect on one that has ended.
func (f *Feature) CancelHandoff(ctx context.Context, by audit.Actor, id string) (view media.HandoffView, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		h, err := handoffOf(ctx, tx, by, id)
		if err == nil && h.Open(now) {
			h.Status = media.Cancelled
			h.CancelledAt = now
			err = putHandoff(ctx, tx, h, now)
		}
		view = h.View(now)
		return err
	})
	return view, err
}

// assignHandoff gives a handoff one upload at a time.
func assignHandoff(ctx context.Context, tx *table.Tx, u *media.Upload, now wire.Time) error {
	h, err := media.Handoffs.Owned(ctx, tx, u.UserID, string(u.HandoffID))
	if err != nil {
		return err
	}
	earlier, _, err := media.Uploads.Find(ctx, tx, h.UploadID)
	if err != nil {
		return err
	}
	if earlier.CheckOpen(now) == nil {
		return fault.New(fault.Conflict, "handoff_in_use", "This handoff has an upload already. Finalize or abort that first.").With("sessionId", earlier.ID)
	}
	if err := h.Assign(u, now); err != nil {
		return err
	}
	tx.Put(h)
	return nil
}

func completeHandoff(ctx context.Context, tx *table.Tx, h media.Handoff, m media.Media, now wire.Time) error {
	if err := h.CheckClaimed(now); err != nil {
		return err
	}
	h.Status = media.Completed
	h.CompletedAt = now
	h.MediaID = wire.String(m.ID)
	h.JobID = m.JobID
	return putHandoff(ctx, tx, h, now)
}
