package captures

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxPurged bounds one request's sweeps.
const maxPurged = 100

// discardBytes commits the deletion of bytes with its cause, and makes the first attempt at once.
func (f *Feature) discardBytes(tx *table.Tx, userID, uploadID string, now wire.Time) {
	due := media.NewSweep(media.SweepBytes, userID, uploadID, now)
	tx.Put(due)
	tx.After(func(ctx context.Context) { f.Warn(ctx, "delete a file", f.sweep(ctx, due, new(Purged))) })
}

// removeMedia deletes all records of a file in one commit. Its bytes follow.
func (f *Feature) removeMedia(ctx context.Context, tx *table.Tx, m media.Media, by audit.Actor, action string, now wire.Time) error {
	tx.Delete(ctx, m.Key())
	tx.Delete(ctx, media.Files.Entry(m.UserID, m.Order, m.ID).Key())
	deleteTranscriptions(ctx, tx, m.UserID, m.Jobs)
	if m.Sweep != nil {
		tx.Delete(ctx, m.Sweep.Key())
	}
	tx.Put(audit.New(by, action, m.ID, map[string]any{"kind": m.Kind}, now))
	f.discardBytes(tx, m.UserID, m.UploadID, now)
	f.feeds.Emit(tx, m.UserID, mediaChanged(m.ID, "deleted"))
	return changeUsage(ctx, tx, m.UserID, func(usage *media.Usage) error {
		usage.Bytes -= m.SizeBytes
		usage.Files--
		return nil
	})
}

// DeleteMedia removes a file with its text and its transcriptions.
func (f *Feature) DeleteMedia(ctx context.Context, by audit.Actor, id string) (media.View, error) {
	var m media.Media
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if m, err = f.MediaOf(ctx, tx, by, id); err != nil {
			return err
		}
		return f.removeMedia(ctx, tx, m, by, "media.deleted", now)
	})
	if err != nil {
		return media.View{}, err
	}
	return f.nameMedia(ctx, m)
}

// Purged is what a sweep has removed.
type Purged struct {
	Purged         []Removed `json:"purged"`
	Count          int       `json:"count"`
	Abandoned      []Removed `json:"abandoned" doc:"Uploads that were never finalized."`
	AbandonedCount int       `json:"abandonedCount"`
	HasMore        bool      `json:"hasMore"`
	CheckedAt      wire.Time `json:"checkedAt"`
}

// Removed says nothing of what a file held.
type Removed struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind"`
	SizeBytes int64     `json:"sizeBytes"`
	ExpiresAt wire.Time `json:"expiresAt"`
}

// sweep does one row's work, and adds what went to the tally.
func (f *Feature) sweep(ctx context.Context, due media.Sweep, tally *Purged) error {
	if due.Kind == media.SweepBytes {
		if err := f.Blobs.Delete(ctx, media.BlobKey(due.UserID, due.TargetID)); err != nil {
			return err
		}
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		if _, pending, err := table.Find[media.Sweep](ctx, tx, due.Key()); !pending {
			return err
		}
		tx.Delete(ctx, due.Key())
		if due.Kind == media.SweepUpload {
			return f.sweepUpload(ctx, tx, due.TargetID, tally, now)
		}
		m, found, err := media.Files.Find(ctx, tx, due.TargetID)
		if !found {
			return err
		}
		tx.After(func(context.Context) {
			tally.Purged = append(tally.Purged, Removed{m.ID, m.Kind, m.SizeBytes, m.ExpiresAt})
		})
		return f.removeMedia(ctx, tx, m, audit.Gateway(m.UserID), "media.expired", now)
	})
}

// sweepUpload comes twice: at the upload's expiry, and at the end of its afterlife.
func (f *Feature) sweepUpload(ctx context.Context, tx *table.Tx, id string, tally *Purged, now wire.Time) error {
	u, found, err := media.Uploads.Find(ctx, tx, id)
	if !found {
		return err
	}
	tx.Guard(u.Key()) // against a finalize at the last moment
	_, kept, err := media.Files.Find(ctx, tx, string(u.MediaID))
	if err != nil {
		return err
	}
	if !kept {
		f.discardBytes(tx, u.UserID, u.ID, now)
	}
	if u.Reserves() {
		if err := closeUpload(ctx, tx, &u, media.Expired, now); err != nil {
			return err
		}
		tx.After(func(context.Context) {
			tally.Abandoned = append(tally.Abandoned, Removed{u.ID, u.Kind, u.SizeBytes, u.ExpiresAt})
		})
	}
	if end := u.ExpiresAt.Plus(media.UploadAfterlife); !end.Reached(now) {
		tx.Put(media.NewSweep(media.SweepUpload, u.UserID, u.ID, end))
		return err
	}
	tx.Delete(ctx, u.Key())
	request, _, err := table.Find[media.Request](ctx, tx, u.Request().Key())
	if err != nil {
		return err
	}
	if request.UploadID == u.ID {
		tx.Delete(ctx, request.Key())
	}
	return nil
}

// PurgeExpired does at once what the retention worker would do for an account within a minute.
func (f *Feature) PurgeExpired(ctx context.Context, userID string) (Purged, error) {
	out := Purged{Purged: []Removed{}, Abandoned: []Removed{}, CheckedAt: f.Now()}
	soonest := media.Sweeps(userID)
	swept := 0
	soonest.Limit = maxPurged + 1
	for next, err := range table.Range[media.Sweep](ctx, f.Table, soonest) {
		if err != nil {
			return out, err
		}
		due := next.DueAt.Reached(out.CheckedAt)
		out.HasMore = due && swept == maxPurged
		if out.HasMore || !due {
			break
		}
		if err := f.sweep(ctx, next, &out); err != nil {
			return out, err
		}
		swept++
	}
	out.Count = len(out.Purged)
	out.AbandonedCount = len(out.Abandoned)
	return out, nil
}

func ofSweep(due media.Sweep) []core.Holding {
	if due.Kind != media.SweepUpload {
		return nil
	}
	return []core.Holding{
		core.Leading(
			core.Only("upload", media.Key(due.TargetID)),
			func(u media.Upload) []core.Holding { return []core.Holding{core.Beside("", u.Request().Key())} },
		),
	}
}

// retention is for how many days an account's next upload is kept. Nil is for ever.
func (f *Feature) retention(ctx context.Context, userID string) (*int, error) {
	owner, err := accounts.ReadUser(ctx, f.Table, userID)
	if err != nil {
		return nil, err
	}
	plan, err := f.accounts.Plan(ctx, userID)
	if err != nil {
		return nil, err
	}
	if plan == nil {
		return owner.Privacy.MediaRetentionDays, nil
	}
	return plan.Retention(owner.Privacy.MediaRetentionDays), nil
}
