package captures

import (
	"context"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxLookedBack bounds the search for an earlier transcription, past those that have failed or gone to review.
const maxLookedBack = 4

// lineUp puts a transcription behind its device's last, since a short clip is transcribed sooner than a long one before it.
func lineUp(ctx context.Context, tx *table.Tx, transcription *media.Transcription) error {
	if !transcription.MaySend {
		return nil
	}
	newest := media.LastTranscription{DeviceID: string(transcription.DeviceID), JobID: transcription.ID, CreatedAt: transcription.CreatedAt}
	previous, _, err := table.Find[media.LastTranscription](ctx, tx, newest.Key())
	transcription.After = previous.JobID
	tx.Put(newest)
	return err
}

// waitsItsTurn reports whether its device said something earlier that is yet to be sent.
func (f *Feature) waitsItsTurn(ctx context.Context, transcription media.Transcription) (bool, error) {
	for range maxLookedBack {
		earlier, found, err := media.Transcriptions.Find(ctx, f.Table, transcription.After)
		if !found || earlier.ExpiresAt.Reached(f.Now()) || earlier.CommandID != "" {
			return false, err
		}
		transcription = earlier
		if earlier.MayYetSend() {
			return true, nil
		}
	}
	return false, nil
}

func (f *Feature) putOff(ctx context.Context, id string) error {
	transcription, _, changed, err := f.changeTranscription(
		ctx,
		id,
		func(_ *table.Tx, transcription *media.Transcription, _ *media.Media, now wire.Time) (bool, error) {
			transcription.Wait(now)
			return transcription.Stage == media.Dispatching, nil
		},
	)
	if changed {
		f.QueueWork(ctx, transcription)
	}
	return err
}
