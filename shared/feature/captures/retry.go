package captures

import (
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxRetried bounds one retry, which looks at the newest MaxPageLimit transcriptions.
const maxRetried = 100

// Retried says which transcriptions were queued again.
type Retried struct {
	Provider      string        `json:"provider"`
	HoldForReview bool          `json:"holdForReview" doc:"Always true: old speech is never sent unread."`
	Requeued      []RequeuedJob `json:"requeued"`
	Skipped       []SkippedJob  `json:"skipped"`
	Counts        struct {
		Requeued int `json:"requeued"`
		Skipped  int `json:"skipped"`
	} `json:"counts"`
	HasMore bool `json:"hasMore" doc:"One call queues 100 at most."`
}

// RequeuedJob is queued again.
type RequeuedJob struct {
	JobID         string      `json:"jobId"`
	MediaID       string      `json:"mediaId"`
	Attempts      int         `json:"attempts"`
	RequeueCount  int         `json:"requeueCount"`
	PreviousError wire.String `json:"previousError"`
}

// SkippedJob did not fail for the gateway's settings, or its recording has a later transcription or a transcript.
type SkippedJob struct {
	JobID        string      `json:"jobId"`
	MediaID      string      `json:"mediaId"`
	Stage        string      `json:"stage"`
	FailureCause wire.String `json:"failureCause"`
}

// Retry queues again what failed for the gateway's settings: the named transcriptions or, with nil, all.
func (f *Feature) Retry(ctx context.Context, by audit.Actor, ids []wire.String) (Retried, error) {
	out := Retried{Provider: f.Transcriber.Name, HoldForReview: true, Requeued: []RequeuedJob{}, Skipped: []SkippedJob{}}
	if f.Transcriber.Unusable != "" {
		return out, fault.New(fault.Conflict, "transcription_unavailable", "These jobs would fail again. %s", f.Transcriber.Unusable)
	}
	candidates, err := f.retryCandidates(ctx, by, ids)
	if err != nil {
		return out, err
	}
	for _, was := range candidates {
		out.HasMore = len(out.Requeued) == maxRetried
		if out.HasMore {
			break
		}
		transcription, _, changed, err := f.changeTranscription(
			ctx,
			was.ID,
			func(_ *table.Tx, transcription *media.Transcription, m *media.Media, now wire.Time) (bool, error) {
				transcription.Use(f.Transcriber.Engine)
				return transcription.Requeue(m, wire.String(by.UserID), now), nil
			},
		)
		if err != nil {
			return out, err
		} else if !changed {
			out.Skipped = append(out.Skipped, SkippedJob{JobID: was.ID, MediaID: was.MediaID, Stage: was.Stage, FailureCause: was.FailureCause})
			continue
		}
		f.QueueWork(ctx, transcription)
		out.Requeued = append(
			out.Requeued,
			RequeuedJob{JobID: transcription.ID, MediaID: transcription.MediaID, RequeueCount: transcription.RequeueCount, PreviousError: was.LastError},
		)
	}
	out.Counts.Requeued = len(out.Requeued)
	out.Counts.Skipped = len(out.Skipped)
	return out, nil
}

func (f *Feature) retryCandidates(ctx context.Context, by audit.Actor, ids []wire.String) (found []media.JobView, err error) {
	if ids == nil {
		page, err := f.Transcriptions(ctx, by, "", media.Failed, core.PageRequest{Limit: core.MaxPageLimit})
		return page.Items, err
	}
	if len(ids) > maxRetried {
		return nil, fault.Field("jobIds", "may list at most %d jobs", maxRetried)
	}
	for i, id := range ids {
		transcription, err := f.GetTranscription(ctx, by, string(id))
		if err != nil {
			return nil, err
		}
		if slices.Index(ids, id) == i {
			found = append(found, transcription.View())
		}
	}
	return found, nil
}
