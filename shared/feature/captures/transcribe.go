package captures

import (
	"context"
	"errors"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// yieldWithin bounds the last write of a worker that is being stopped.
const yieldWithin = 2 * time.Second

// runTranscription takes a job as far as it goes. Each step is one conditional commit, so a worker may die or be doubled anywhere.
func (f *Feature) runTranscription(ctx context.Context, job media.Job) (err error) {
	switch job.Stage {
	case media.Queued, media.Transcribing:
		job, err = f.transcribe(ctx, job.ID)
	case media.Ready:
		job, _, _, err = f.changeTranscription(ctx, job.ID, func(_ *table.Tx, job *media.Job, m *media.Media, now wire.Time) (bool, error) {
			ready := job.Stage == media.Ready
			if ready {
				job.Publish(m, now)
			}
			return ready, nil
		})
	}
	if err != nil || job.Stage != media.Dispatching {
		return err
	}
	return f.autoSend(ctx, job)
}

func (f *Feature) transcribe(ctx context.Context, id string) (media.Job, error) {
	claim, m, claimed, err := f.changeTranscription(ctx, id, func(_ *table.Tx, job *media.Job, m *media.Media, now wire.Time) (bool, error) {
		due := (job.Stage == media.Queued || job.Stage == media.Transcribing) && !job.Due().At.After(now.Time)
		if due {
			job.Use(f.Transcriber.Engine)
			job.Claim(m, f.Transcriber.Lease, now)
		}
		return due, nil
	})
	if !claimed || claim.Stage != media.Transcribing {
		return media.Job{}, err
	}
	f.QueueWork(ctx, claim) // for the end of the lease
	heard, err := f.Transcriber.Transcribe(ctx, m, f.Blobs.Get, f.Clock.Now())
	stopping := err != nil && ctx.Err() != nil
	if stopping {
		var cancel func()
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), yieldWithin)
		defer cancel()
	}
	failure, failed := errors.AsType[*media.Failure](err)
	if err != nil && !failed {
		f.Warn(ctx, "transcribe a recording", err)
		failure = &media.Failure{Reason: "Something went wrong on the gateway. Its log has the cause.", Cause: media.Unknown, Retry: true}
	}
	job, _, changed, err := f.changeTranscription(ctx, id, func(_ *table.Tx, job *media.Job, m *media.Media, now wire.Time) (bool, error) {
		switch {
		case job.LeaseOwner != claim.LeaseOwner:
			return false, nil
		case stopping:
			job.Yield(now)
		case failure != nil:
			job.Fail(m, *failure, now)
		default:
			job.Hear(m, heard, now)
		}
		return true, nil
	})
	if !changed {
		return media.Job{}, err
	}
	if job.Stage == media.Queued {
		f.QueueWork(ctx, job)
	}
	return job, nil
}

// autoSend submits a transcript as its device would submit typed text, under the grant and the policy of this moment.
func (f *Feature) autoSend(ctx context.Context, job media.Job) error {
	sender, valid, err := f.StillValid(ctx, f.Table, audit.Actor{UserID: job.UserID, Type: audit.Device, ID: job.DeviceID})
	if err != nil {
		return err
	}
	allowed := valid && sender.Device.AutoSend().Enabled
	late := job.SendBy.Reached(f.Now())
	if waits, err := f.waitsItsTurn(ctx, job); err != nil {
		return err
	} else if waits && allowed && !late {
		return f.putOff(ctx, job.ID)
	}
	var refusal *fault.Error
	sender.Network = job.Network
	if allowed && !late {
		if refusal, err = f.submitTranscript(ctx, sender, job); err != nil {
			return err
		}
	}
	// The commit that makes a command also ends the job, so this is for when none was made.
	_, _, _, err = f.changeTranscription(ctx, job.ID, func(_ *table.Tx, job *media.Job, _ *media.Media, now wire.Time) (bool, error) {
		switch {
		case job.Stage != media.Dispatching:
			return false, nil
		case allowed && late:
			job.Postpone(now)
			return true, nil
		case refusal != nil && refusal.Code == codeAlreadySent:
			first, _ := refusal.Details["commandId"].(string)
			job.CommandID = wire.String(first)
		case refusal != nil:
			job.DispatchStatus = media.Failed
			job.DispatchError = wire.String(refusal.Message)
		}
		job.AutoSend = allowed
		job.Finish(now)
		return true, nil
	})
	return err
}

func (f *Feature) submitTranscript(ctx context.Context, sender core.Caller, job media.Job) (*fault.Error, error) {
	if job.EnvironmentID == "" || job.ThreadID == "" {
		return fault.New(fault.Conflict, "no_thread_selected", "The device had no thread selected when it recorded this."), nil
	}
	request := commands.IntentRequest{
		ClientRequestID: &job.ID, EnvironmentID: job.EnvironmentID, ThreadID: job.ThreadID,
		Intent: command.IntentInput{Type: command.TypeAudio, Transcript: job.Text(), Uploads: command.Uploads{MediaUploadID: wire.String(job.MediaID)}},
	}
	s, err := commands.ReadDraft(sender, request)
	if err == nil {
		err = f.commands.DeriveID(ctx, &s, job.CreatedAt, job.ID)
	}
	if err == nil {
		_, err = f.commands.Send(ctx, s, commands.Delivery{}) // its upload was counted
	}
	if refusal, refused := fault.As(err); refused {
		return refusal, nil
	}
	return nil, err
}
