package media

import (
	"cmp"
	"maps"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// Stages of a transcription, beside Failed:
//
//	queued ◄─► transcribing ─► (review_required ─► ready ─►) (dispatching ─►) dispatched
const (
	Queued       = "queued"
	Transcribing = "transcribing"
	InReview     = "review_required"
	Ready        = "ready"
	Dispatching  = "dispatching"
	// Dispatched means that the text is on the recording, not that it was sent.
	Dispatched = "dispatched"
)

// Causes of a failure.
const (
	Configuration = "configuration"
	Input         = "input"
	Provider      = "provider"
	Unknown       = "unknown"
)

const (
	firstBackoff = 2 * time.Second
	maxBackoff   = 5 * time.Minute
	// sendWithin is how long speech may wait and still be sent unread. Auto-send is no consent for yesterday's words.
	sendWithin = 15 * time.Minute
)

// JobFields is what is stored about a transcription and may be shown.
type JobFields struct {
	ID                   string         `json:"id"`
	UserID               string         `json:"userId"`
	MediaID              string         `json:"mediaId"`
	Kind                 string         `json:"kind"`
	Stage                string         `json:"stage" enum:"queued,transcribing,review_required,ready,dispatching,dispatched,failed"`
	DeviceID             wire.String    `json:"deviceId"`
	EnvironmentID        wire.String    `json:"environmentId"`
	ThreadID             wire.String    `json:"threadId"`
	Provider             wire.String    `json:"provider"`
	Model                wire.String    `json:"model"`
	Language             wire.String    `json:"language"`
	RawTranscript        wire.String    `json:"rawTranscript"`
	NormalizedTranscript wire.String    `json:"normalizedTranscript"`
	UserEditedTranscript wire.String    `json:"userEditedTranscript"`
	ReviewRequired       bool           `json:"reviewRequired"`
	Attempts             int            `json:"attempts"`
	MaxAttempts          int            `json:"maxAttempts"`
	NextAttemptAt        wire.Time      `json:"nextAttemptAt" nullable:"true"`
	LeaseOwner           wire.String    `json:"leaseOwner"`
	LeaseExpiresAt       wire.Time      `json:"leaseExpiresAt" nullable:"true"`
	LastError            wire.String    `json:"lastError"`
	FailureKind          wire.String    `json:"failureKind" doc:"retryable or terminal"`
	FailureCause         wire.String    `json:"failureCause" doc:"configuration, input, provider or unknown"`
	AutoSend             bool           `json:"autoSend"`
	DispatchStatus       wire.String    `json:"dispatchStatus" doc:"queued, sent, approval_required, blocked, failed or unknown. It follows the command."`
	DispatchError        wire.String    `json:"dispatchError"`
	CommandID            wire.String    `json:"commandId"`
	RequeueCount         int            `json:"requeueCount"`
	RequeuedAt           wire.Time      `json:"requeuedAt" nullable:"true"`
	RequeuedBy           wire.String    `json:"requeuedBy"`
	Timings              map[string]any `json:"timings"`
	CreatedAt            wire.Time      `json:"createdAt"`
	UpdatedAt            wire.Time      `json:"updatedAt"`
}

// Transcription is the stored record.
type Transcription struct {
	JobFields
	Order string `json:"order"`
	// ExpiresAt is its recording's.
	ExpiresAt wire.Time `json:"expiresAt,omitzero"`
	// MaySend is true until auto-send has had its one chance.
	MaySend bool           `json:"maySend,omitempty"`
	SendBy  wire.Time      `json:"sendBy"`
	Network policy.Network `json:"network,omitempty"`
	// After is its device's previous transcription, which is sent first.
	After string `json:"after,omitempty"`
}

// Engine is what does the transcribing.
type Engine struct{ Name, Model, Language string }

// Heard is an engine's answer.
type Heard struct {
	Engine
	Text    string
	Timings map[string]any
}

// Failure is an attempt that gave no text. Its reason is shown to the owner.
type Failure struct {
	Reason, Cause string
	Retry         bool
	RetryAfter    time.Duration
}

func (f *Failure) Error() string { return f.Reason }

// NewTranscription queues a recording. It also returns the transcription that must go to make room, if any.
func NewTranscription(m *Media, maxAttempts int, review bool, now wire.Time) (transcription Transcription, dropped []TranscriptionRef) {
	transcription = Transcription{Order: ident.Ordered(now.Time), ExpiresAt: m.ExpiresAt, SendBy: now.Plus(sendWithin), JobFields: JobFields{
		ID: ident.New("mjob"), UserID: m.UserID, MediaID: m.ID, Kind: "transcription", EnvironmentID: m.EnvironmentID, ThreadID: m.ThreadID,
		ReviewRequired: review, MaxAttempts: maxAttempts, CreatedAt: now, Timings: map[string]any{},
	}}
	transcription.move(Queued, "queuedAt", now)
	transcription.NextAttemptAt = now
	all := append(m.Jobs, TranscriptionRef{ID: transcription.ID, Order: transcription.Order})
	surplus := max(len(all)-maxJobs, 0)
	m.JobID = wire.String(transcription.ID)
	m.Jobs = all[surplus:]
	m.transcribing(Processing, "", now)
	return transcription, all[:surplus]
}

// TranscriptionKey locates a transcription.
func TranscriptionKey(id string) table.Key {
	return table.Key{Partition: "transcription#" + id, Sort: "self"}
}

// Key implements table.Record.
func (j Transcription) Key() table.Key { return TranscriptionKey(j.ID) }

// Owner is the account that the transcription belongs to.
func (j Transcription) Owner() string { return j.UserID }

// Due implements table.Work. What needs no provider does not wait behind one.
func (j Transcription) Due() table.Due {
	switch j.Stage {
	case Queued, Transcribing:
		return table.Due{Queue: work.TranscribeQueue, At: cmp.Or(j.LeaseExpiresAt, j.NextAttemptAt).Time}
	case Ready, Dispatching:
		return work.At(cmp.Or(j.NextAttemptAt, j.UpdatedAt))
	default:
		return table.Due{}
	}
}

// Finished reports whether nothing more happens without a person asking.
func (j Transcription) Finished() bool { return j.Stage == Dispatched || j.Stage == Failed }

// Text is the best version so far.
func (j Transcription) Text() wire.String {
	return cmp.Or(j.UserEditedTranscript, j.NormalizedTranscript)
}

func (j *Transcription) move(stage, timing string, now wire.Time) {
	j.Stage = stage
	j.UpdatedAt = now
	j.Timings[timing] = now
	j.LeaseOwner = ""
	j.LeaseExpiresAt = wire.Time{}
	j.NextAttemptAt = wire.Time{}
}

// Use names the engine.
func (j *Transcription) Use(engine Engine) {
	j.Provider = wire.String(engine.Name)
	j.Model = wire.String(engine.Model)
	j.Language = wire.String(engine.Language)
}

// Lease starts an attempt, unless workers have died on all of them.
func (j *Transcription) Lease(m *Media, lease time.Duration, now wire.Time) bool {
	if j.Attempts >= j.MaxAttempts {
		j.Fail(m, Failure{Reason: "The gateway stopped during each attempt at this recording.", Cause: Unknown}, now)
		return false
	}
	j.Attempts++
	if j.Attempts == 1 {
		j.Timings["queueWaitMs"] = now.Since(cmp.Or(j.RequeuedAt, j.CreatedAt)).Milliseconds()
	}
	j.move(Transcribing, "startedAt", now)
	j.LeaseOwner = wire.String(ident.New("lease"))
	j.LeaseExpiresAt = now.Plus(lease)
	j.NextAttemptAt = wire.Time{}
	return true
}

// Yield gives back an attempt that the gateway itself broke off.
func (j *Transcription) Yield(now wire.Time) {
	j.move(Queued, "queuedAt", now)
	j.Attempts--
	j.NextAttemptAt = now
}

// Fail ends an attempt, and the transcription too unless another may succeed.
func (j *Transcription) Fail(m *Media, failure Failure, now wire.Time) {
	j.LastError = wire.String(failure.Reason)
	j.FailureCause = wire.String(failure.Cause)
	if failure.Retry && j.Attempts < j.MaxAttempts {
		j.move(Queued, "queuedAt", now)
		j.FailureKind = "retryable"
		j.NextAttemptAt = now.Plus(min(max(firstBackoff<<(2*(j.Attempts-1)), failure.RetryAfter), maxBackoff))
		return
	}
	j.move(Failed, "failedAt", now)
	j.FailureKind = "terminal"
	j.NextAttemptAt = wire.Time{}
	if j.Provider == "" {
		m.transcribing(Unavailable, failure.Reason, now)
	} else {
		m.transcribing(Failed, failure.Reason, now)
	}
}

// Hear stores an engine's text and tidies it.
func (j *Transcription) Hear(m *Media, heard Heard, now wire.Time) {
	raw, _ := clip.Units(printable(heard.Text), 2*MaxText) // more than is kept below, so that the cut shows as a change
	text := Normalize(raw)
	if text == "" {
		j.Fail(m, Failure{Reason: "No speech was heard in the recording.", Cause: Input}, now)
		return
	}
	j.Use(heard.Engine)
	maps.Copy(j.Timings, heard.Timings)
	j.RawTranscript = wire.String(raw)
	j.NormalizedTranscript = wire.String(text)
	j.LastError = ""
	j.FailureKind = ""
	j.FailureCause = ""
	j.Timings["transcribedAt"] = now
	j.move(InReview, "normalizedAt", now)
	if !j.ReviewRequired && Compare(raw, text).ContentPreserved {
		j.Publish(m, now)
	}
}

// Review takes the owner's version.
func (j *Transcription) Review(text string, now wire.Time) error {
	if j.Stage != InReview && j.Stage != Ready && j.Stage != Dispatched {
		return fault.New(fault.Conflict, "job_not_reviewable", "This job is %s, so it has no transcript to review now.", j.Stage)
	}
	j.move(Ready, "reviewedAt", now)
	j.UserEditedTranscript = wire.String(text)
	j.SendBy = now.Plus(sendWithin)
	return nil
}

// Publish puts the text on the recording.
func (j *Transcription) Publish(m *Media, now wire.Time) {
	if j.UserEditedTranscript != "" {
		m.Transcribed(string(j.Text()), SourceManual, now)
	} else {
		m.Transcribed(string(j.Text()), string(j.Provider), now)
	}
	j.move(Dispatching, "readyAt", now)
	if !j.MaySend {
		j.Finish(now)
	}
}

// Postpone leaves speech that has waited too long for its owner to send.
func (j *Transcription) Postpone(now wire.Time) {
	j.move(InReview, "readyAt", now)
	j.ReviewRequired = true
}

// Finish ends the transcription, and with it the chance of auto-send.
func (j *Transcription) Finish(now wire.Time) {
	j.move(Dispatched, "dispatchedAt", now)
	j.MaySend = false
	j.Timings["totalMs"] = now.Since(j.CreatedAt).Milliseconds()
}

// SentAs notes the prompt that was made of the recording, by auto-send or by anyone.
func (j *Transcription) SentAs(commandID string, now wire.Time) {
	j.CommandID = wire.String(commandID)
	j.MaySend = false
	j.UpdatedAt = now
	if j.Stage == Dispatching || j.Stage == InReview {
		j.Finish(now)
	}
}

// Requeue tries again after the gateway's settings were at fault. Its text then waits for its owner.
func (j *Transcription) Requeue(m *Media, by wire.String, now wire.Time) bool {
	if j.Stage != Failed || j.FailureCause != Configuration || string(m.JobID) != j.ID || m.Transcript != "" {
		return false
	}
	j.move(Queued, "requeuedAt", now)
	j.Attempts = 0
	j.NextAttemptAt = now
	j.ReviewRequired = true
	j.LastError = ""
	j.FailureKind = ""
	j.FailureCause = ""
	j.RequeueCount++
	j.RequeuedAt = now
	j.RequeuedBy = by
	m.transcribing(Processing, "", now)
	return true
}
