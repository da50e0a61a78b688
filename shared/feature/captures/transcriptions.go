package captures

import (
	"cmp"
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// newTranscription leaves storing the transcription and its recording to the caller. With no usable provider it has failed already, and says what to set.
func (f *Feature) newTranscription(ctx context.Context, tx *table.Tx, m *media.Media, now wire.Time) media.Transcription {
	transcription, dropped := media.NewTranscription(m, int(f.Settings.TranscriptionMaxAttempts), bool(f.Settings.TranscriptionReview), now)
	transcription.Use(f.Transcriber.Engine)
	if f.Transcriber.Unusable != "" {
		transcription.Fail(m, media.Failure{Reason: f.Transcriber.Unusable, Cause: media.Configuration}, now)
	}
	deleteTranscriptions(ctx, tx, m.UserID, dropped)
	tx.Put(media.Transcriptions.Entry(m.UserID, transcription.Order, transcription.ID))
	return transcription
}

func deleteTranscriptions(ctx context.Context, tx *table.Tx, userID string, refs []media.TranscriptionRef) {
	for _, ref := range refs {
		tx.Delete(ctx, media.TranscriptionKey(ref.ID))
		tx.Delete(ctx, media.Transcriptions.Entry(userID, ref.Order, ref.ID).Key())
	}
}

// FindTranscription reads a transcription for showing, with what has become of its prompt. It expires with its recording.
func (f *Feature) FindTranscription(ctx context.Context, id string) (media.Transcription, bool, error) {
	transcription, found, err := media.Transcriptions.Find(ctx, f.Table, id)
	if !found || transcription.ExpiresAt.Reached(f.Now()) {
		return media.Transcription{}, false, err
	}
	err = f.follow(ctx, &transcription)
	return transcription, err == nil, err
}

func (f *Feature) follow(ctx context.Context, transcription *media.Transcription) error {
	c, sent, err := command.Records.Find(ctx, f.Table, string(transcription.CommandID))
	if sent {
		transcription.Follow(c)
	}
	return err
}

// GetTranscription reads a transcription. A device sees only those of its own recordings.
func (f *Feature) GetTranscription(ctx context.Context, by audit.Actor, id string) (media.Transcription, error) {
	transcription, found, err := f.FindTranscription(ctx, id)
	if err == nil && (!found || transcription.UserID != by.UserID || !mayUse(by, transcription.DeviceID)) {
		return media.Transcription{}, fault.Missing(media.Transcriptions.Noun)
	}
	return transcription, err
}

// Transcriptions lists an account's transcriptions, or those of one recording. A stage leaves the others out of each page.
func (f *Feature) Transcriptions(ctx context.Context, by audit.Actor, mediaID, stage string, request core.PageRequest) (core.Page[media.JobView], error) {
	show := func(entry owned.Entry) (*media.JobView, error) {
		transcription, found, err := f.FindTranscription(ctx, entry.ID)
		if !found || transcription.UserID != by.UserID || cmp.Or(stage, transcription.Stage) != transcription.Stage {
			return nil, err
		}
		return new(transcription.View()), nil
	}
	if mediaID == "" {
		return core.List(ctx, f.Table, table.Query{Partition: media.Transcriptions.ListName(by.UserID)}, request, show)
	}
	m, _, err := f.findMedia(ctx, f.Table, mediaID)
	page := core.Page[media.JobView]{Items: []media.JobView{}}
	for _, ref := range m.Jobs {
		view, err := show(owned.Entry{ID: ref.ID})
		if err != nil {
			return page, err
		}
		if view != nil {
			page.Items = append(page.Items, *view)
		}
	}
	return page, err
}

// Transcription answers a request to transcribe.
type Transcription struct {
	Job   media.JobView `json:"job"`
	Media media.View    `json:"media"`
}

// Transcribe queues a recording, unless it has a transcription under way. The text is not sent by itself.
func (f *Feature) Transcribe(ctx context.Context, by audit.Actor, mediaID string) (out Transcription, err error) {
	if err := f.accounts.CheckPlan(ctx, by.UserID, billing.Entitlements.CheckMediaPrompts); err != nil {
		return out, err
	}
	var transcription media.Transcription
	out.Media, err = f.changeMedia(ctx, by, mediaID, func(tx *table.Tx, m *media.Media, now wire.Time) (err error) {
		if m.Kind != media.Audio {
			return fault.New(fault.Invalid, "not_audio", "Only a recording can be transcribed. Describe a picture.")
		}
		var found bool
		transcription, found, err = media.Transcriptions.Find(ctx, tx, string(m.JobID))
		if err != nil || (found && !transcription.Finished()) {
			return err
		}
		transcription = f.newTranscription(ctx, tx, m, now)
		if f.checkUnsent(ctx, string(m.CommandID)) != nil {
			transcription.CommandID = m.CommandID
		}
		f.PutWork(tx, transcription)
		return nil
	})
	if err != nil {
		return out, err
	}
	err = f.follow(ctx, &transcription)
	out.Job = transcription.View()
	if err == nil && transcription.Stage == media.Failed {
		err = fault.New(fault.Conflict, "transcription_unavailable", "%s", transcription.LastError).With("media", out.Media).With("job", out.Job)
	}
	return out, err
}

// changeTranscription commits a transcription with its recording. It does nothing when either is gone, or change returns false.
func (f *Feature) changeTranscription(
	ctx context.Context,
	id string,
	change func(*table.Tx, *media.Transcription, *media.Media, wire.Time) (bool, error),
) (transcription media.Transcription, m media.Media, changed bool, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		transcription, changed, err = media.Transcriptions.Find(ctx, tx, id)
		if !changed {
			return err
		}
		m, changed, err = f.findMedia(ctx, tx, transcription.MediaID)
		if !changed {
			return err
		}
		before := m.Processing
		changed, err = change(tx, &transcription, &m, now)
		if changed && m.Processing != before && string(m.JobID) == id {
			tx.Put(m)
		}
		if changed {
			tx.Put(transcription)
		}
		return err
	})
	return transcription, m, changed && err == nil, err
}

// Review accepts or corrects a transcript. If it was waiting for that, auto-send may then send it; an edit after that sends nothing.
func (f *Feature) Review(ctx context.Context, by audit.Actor, id string, transcript wire.String) (media.JobView, error) {
	_, err := f.GetTranscription(ctx, by, id)
	if err != nil {
		return media.JobView{}, err
	}
	text, err := readTranscript(transcript)
	if err != nil {
		return media.JobView{}, err
	}
	transcription, _, changed, err := f.changeTranscription(
		ctx,
		id,
		func(tx *table.Tx, transcription *media.Transcription, m *media.Media, now wire.Time) (bool, error) {
			if string(m.JobID) != id {
				return false, fault.New(fault.Conflict, "job_not_reviewable", "This recording has been transcribed again. Edit its latest job.").
					With("jobId", m.JobID)
			}
			tx.Put(audit.New(by, "media_job.reviewed", id, nil, now))
			return true, transcription.Review(text, now)
		},
	)
	if err != nil {
		return media.JobView{}, err
	}
	if !changed {
		return media.JobView{}, fault.Missing(media.Transcriptions.Noun)
	}
	f.QueueWork(ctx, transcription)
	err = f.follow(ctx, &transcription)
	return transcription.View(), err
}
