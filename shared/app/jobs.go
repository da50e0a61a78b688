package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var jobs = kind[media.Job]{prefix: "mjob", noun: "media job", key: media.JobKey}

// newJob leaves storing the job and its recording to the caller. With no usable provider it has failed already, and says what to set.
func (a *App) newJob(ctx context.Context, tx *table.Tx, m *media.Media, now wire.Time) media.Job {
	job, dropped := media.NewJob(m, int(a.Settings.TranscriptionMaxAttempts), bool(a.Settings.TranscriptionReview), now)
	job.Use(a.Transcriber.Engine)
	if a.Transcriber.Unusable != "" {
		job.Fail(m, media.Failure{Reason: a.Transcriber.Unusable, Cause: media.Configuration}, now)
	}
	deleteJobs(ctx, tx, m.UserID, dropped)
	tx.Put(jobs.entry(m.UserID, job.Order, job.ID))
	return job
}

func deleteJobs(ctx context.Context, tx *table.Tx, userID string, refs []media.JobRef) {
	for _, ref := range refs {
		tx.Delete(ctx, media.JobKey(ref.ID))
		tx.Delete(ctx, jobs.entry(userID, ref.Order, ref.ID).Key())
	}
}

// findJob reads a job for showing, with what has become of its prompt. It expires with its recording.
func (a *App) findJob(ctx context.Context, id string) (media.Job, bool, error) {
	job, found, err := jobs.find(ctx, a.Table, id)
	if !found || job.ExpiresAt.Reached(a.Now()) {
		return media.Job{}, false, err
	}
	err = a.follow(ctx, &job)
	return job, err == nil, err
}

func (a *App) follow(ctx context.Context, job *media.Job) error {
	c, sent, err := commands.find(ctx, a.Table, string(job.CommandID))
	if sent {
		job.Follow(c)
	}
	return err
}

// Job reads a job. A device sees only those of its own recordings.
func (a *App) Job(ctx context.Context, by audit.Actor, id string) (media.Job, error) {
	job, found, err := a.findJob(ctx, id)
	if err == nil && (!found || job.UserID != by.UserID || !mayUse(by, job.DeviceID)) {
		return media.Job{}, fault.Missing(jobs.noun)
	}
	return job, err
}

// Jobs lists an account's jobs, or those of one recording. A stage leaves the others out of each page.
func (a *App) Jobs(ctx context.Context, by audit.Actor, mediaID, stage string, request PageRequest) (Page[media.JobView], error) {
	show := func(entry listEntry) (*media.JobView, error) {
		job, found, err := a.findJob(ctx, entry.ID)
		if !found || job.UserID != by.UserID || cmp.Or(stage, job.Stage) != job.Stage {
			return nil, err
		}
		return new(job.View()), nil
	}
	if mediaID == "" {
		return list(ctx, a, table.Query{Partition: jobs.listName(by.UserID)}, request, show)
	}
	m, _, err := a.findMedia(ctx, a.Table, mediaID)
	page := Page[media.JobView]{Items: []media.JobView{}}
	for _, ref := range m.Jobs {
		view, err := show(listEntry{ID: ref.ID})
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

// Transcribe queues a recording, unless it has a job under way. The text is not sent by itself.
func (a *App) Transcribe(ctx context.Context, by audit.Actor, mediaID string) (out Transcription, err error) {
	if err := a.checkPlan(ctx, by.UserID, billing.Entitlements.CheckMediaPrompts); err != nil {
		return out, err
	}
	var job media.Job
	out.Media, err = a.changeMedia(ctx, by, mediaID, func(tx *table.Tx, m *media.Media, now wire.Time) (err error) {
		if m.Kind != media.Audio {
			return fault.New(fault.Invalid, "not_audio", "Only a recording can be transcribed. Describe a picture.")
		}
		var found bool
		job, found, err = jobs.find(ctx, tx, string(m.JobID))
		if err != nil || (found && !job.Finished()) {
			return err
		}
		job = a.newJob(ctx, tx, m, now)
		if a.checkUnsent(ctx, string(m.CommandID)) != nil {
			job.CommandID = m.CommandID
		}
		a.putWork(tx, job)
		return nil
	})
	if err != nil {
		return out, err
	}
	err = a.follow(ctx, &job)
	out.Job = job.View()
	if err == nil && job.Stage == media.Failed {
		err = fault.New(fault.Conflict, "transcription_unavailable", "%s", job.LastError).With("media", out.Media).With("job", out.Job)
	}
	return out, err
}

// changeJob commits a job with its recording. It does nothing when either is gone, or change returns false.
func (a *App) changeJob(ctx context.Context, id string, change func(*table.Tx, *media.Job, *media.Media, wire.Time) (bool, error)) (job media.Job, m media.Media, changed bool, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		job, changed, err = jobs.find(ctx, tx, id)
		if !changed {
			return err
		}
		m, changed, err = a.findMedia(ctx, tx, job.MediaID)
		if !changed {
			return err
		}
		before := m.Processing
		changed, err = change(tx, &job, &m, now)
		if changed && m.Processing != before && string(m.JobID) == id {
			tx.Put(m)
		}
		if changed {
			tx.Put(job)
		}
		return err
	})
	return job, m, changed && err == nil, err
}

// ReviewJob accepts or corrects a transcript. If it was waiting for that, auto-send may then send it; an edit after that sends nothing.
func (a *App) ReviewJob(ctx context.Context, by audit.Actor, id string, transcript wire.String) (media.JobView, error) {
	_, err := a.Job(ctx, by, id)
	if err != nil {
		return media.JobView{}, err
	}
	text, err := readTranscript(transcript)
	if err != nil {
		return media.JobView{}, err
	}
	job, _, changed, err := a.changeJob(ctx, id, func(tx *table.Tx, job *media.Job, m *media.Media, now wire.Time) (bool, error) {
		if string(m.JobID) != id {
			return false, fault.New(fault.Conflict, "job_not_reviewable", "This recording has been transcribed again. Edit its latest job.").With("jobId", m.JobID)
		}
		tx.Put(audit.New(by, "media_job.reviewed", id, nil, now))
		return true, job.Review(text, now)
	})
	if err != nil {
		return media.JobView{}, err
	}
	if !changed {
		return media.JobView{}, fault.Missing(jobs.noun)
	}
	a.schedule(ctx, job)
	err = a.follow(ctx, &job)
	return job.View(), err
}
