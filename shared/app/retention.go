package app

import (
	"context"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxPurged bounds one request's sweeps.
const maxPurged = 100

// discardBytes commits the deletion of bytes with its cause, and makes the first attempt at once.
func (a *App) discardBytes(tx *table.Tx, userID, uploadID string, now wire.Time) {
	job := media.NewSweep(media.SweepBytes, userID, uploadID, now)
	tx.Put(job)
	tx.After(func(ctx context.Context) { a.warn(ctx, "delete a file", a.sweep(ctx, job, new(Purged))) })
}

// removeMedia deletes all records of a file in one commit. Its bytes follow.
func (a *App) removeMedia(ctx context.Context, tx *table.Tx, m media.Media, by audit.Actor, action string, now wire.Time) error {
	tx.Delete(ctx, m.Key())
	tx.Delete(ctx, library.entry(m.UserID, m.Order, m.ID).Key())
	deleteJobs(ctx, tx, m.UserID, m.Jobs)
	if m.Sweep != nil {
		tx.Delete(ctx, m.Sweep.Key())
	}
	tx.Put(audit.New(by, action, m.ID, map[string]any{"kind": m.Kind}, now))
	a.discardBytes(tx, m.UserID, m.UploadID, now)
	a.emit(tx, m.UserID, mediaChanged(m.ID, "deleted"))
	return changeUsage(ctx, tx, m.UserID, func(usage *media.Usage) error {
		usage.Bytes -= m.SizeBytes
		usage.Files--
		return nil
	})
}

// DeleteMedia removes a file with its text and its jobs.
func (a *App) DeleteMedia(ctx context.Context, by audit.Actor, id string) (media.View, error) {
	var m media.Media
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if m, err = a.mediaOf(ctx, tx, by, id); err != nil {
			return err
		}
		return a.removeMedia(ctx, tx, m, by, "media.deleted", now)
	})
	if err != nil {
		return media.View{}, err
	}
	return a.nameMedia(ctx, m)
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
func (a *App) sweep(ctx context.Context, job media.Sweep, tally *Purged) error {
	if job.Kind == media.SweepBytes {
		if err := a.Blobs.Delete(ctx, media.BlobKey(job.UserID, job.TargetID)); err != nil {
			return err
		}
	}
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		if _, pending, err := table.Find[media.Sweep](ctx, tx, job.Key()); !pending {
			return err
		}
		tx.Delete(ctx, job.Key())
		if job.Kind == media.SweepUpload {
			return a.sweepUpload(ctx, tx, job.TargetID, tally, now)
		}
		m, found, err := library.find(ctx, tx, job.TargetID)
		if !found {
			return err
		}
		tx.After(func(context.Context) {
			tally.Purged = append(tally.Purged, Removed{m.ID, m.Kind, m.SizeBytes, m.ExpiresAt})
		})
		return a.removeMedia(ctx, tx, m, audit.Gateway(m.UserID), "media.expired", now)
	})
}

// sweepUpload comes twice: at the upload's expiry, and at the end of its afterlife.
func (a *App) sweepUpload(ctx context.Context, tx *table.Tx, id string, tally *Purged, now wire.Time) error {
	u, found, err := uploads.find(ctx, tx, id)
	if !found {
		return err
	}
	tx.Guard(u.Key()) // against a finalize at the last moment
	_, kept, err := library.find(ctx, tx, string(u.MediaID))
	if err != nil {
		return err
	}
	if !kept {
		a.discardBytes(tx, u.UserID, u.ID, now)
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
func (a *App) PurgeExpired(ctx context.Context, userID string) (Purged, error) {
	out := Purged{Purged: []Removed{}, Abandoned: []Removed{}, CheckedAt: a.Now()}
	soonest := media.Sweeps(userID)
	swept := 0
	soonest.Limit = maxPurged + 1
	for job, err := range table.Range[media.Sweep](ctx, a.Table, soonest) {
		if err != nil {
			return out, err
		}
		due := job.DueAt.Reached(out.CheckedAt)
		out.HasMore = due && swept == maxPurged
		if out.HasMore || !due {
			break
		}
		if err := a.sweep(ctx, job, &out); err != nil {
			return out, err
		}
		swept++
	}
	out.Count = len(out.Purged)
	out.AbandonedCount = len(out.Abandoned)
	return out, nil
}
