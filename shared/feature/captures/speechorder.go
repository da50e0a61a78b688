package captures

import (
	"context"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxLookedBack bounds the search for an earlier job, past those that have failed or gone to review.
const maxLookedBack = 4

// lineUp puts a job behind its device's last, since a short clip is transcribed sooner than a long one before it.
func lineUp(ctx context.Context, tx *table.Tx, job *media.Job) error {
	if !job.MaySend {
		return nil
	}
	newest := media.LastJob{DeviceID: string(job.DeviceID), JobID: job.ID, CreatedAt: job.CreatedAt}
	previous, _, err := table.Find[media.LastJob](ctx, tx, newest.Key())
	job.After = previous.JobID
	tx.Put(newest)
	return err
}

// waitsItsTurn reports whether its device said something earlier that is yet to be sent.
func (f *Feature) waitsItsTurn(ctx context.Context, job media.Job) (bool, error) {
	for range maxLookedBack {
		earlier, found, err := media.Transcriptions.Find(ctx, f.Table, job.After)
		if !found || earlier.ExpiresAt.Reached(f.Now()) || earlier.CommandID != "" {
			return false, err
		}
		job = earlier
		if earlier.MayYetSend() {
			return true, nil
		}
	}
	return false, nil
}

func (f *Feature) putOff(ctx context.Context, id string) error {
	job, _, changed, err := f.changeTranscription(ctx, id, func(_ *table.Tx, job *media.Job, _ *media.Media, now wire.Time) (bool, error) {
		job.Wait(now)
		return job.Stage == media.Dispatching, nil
	})
	if changed {
		f.QueueWork(ctx, job)
	}
	return err
}
