package media

import (
	"slices"

	"cmp"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/wire"
)

// Outcomes of a send, beside Queued, Failed and Unknown.
const (
	Sent    = "sent"
	Held    = "approval_required"
	Blocked = "blocked"
)

// Outcome says what became of a recording's prompt. It is sent only once its host has it.
func Outcome(c command.Command) string {
	switch {
	case c.Status == command.Cancelled && c.Result != nil && slices.Contains([]string{command.CodeWithdrawn, command.CodeStopped, command.CodeRevoked}, c.Result.Code):
		return Failed // taken out of T3's queue, if it got that far
	case c.NeverStarted:
		return Failed
	case c.Status == command.Unknown:
		return Unknown
	case c.Status == command.Dispatched, c.Status == command.Completed, c.Metrics.DispatchDurationMs != nil, c.Result != nil && c.Result.Source != "":
		return Sent
	case c.Status == command.Queued, c.Status == command.Held, c.Status == command.Blocked:
		return string(c.Status)
	default:
		return Failed
	}
}

// NeverRan reports a prompt that certainly started no turn, and never will.
func NeverRan(c command.Command) bool { return Outcome(c) == Failed || Outcome(c) == Blocked }

// Follow brings the transcription up to date with its command. That is done on reading, so the two cannot disagree.
func (j *Transcription) Follow(c command.Command) {
	j.DispatchStatus = wire.String(Outcome(c))
	j.DispatchError = ""
	if c.Result != nil && (NeverRan(c) || j.DispatchStatus == Unknown) {
		j.DispatchError = wire.String(c.Result.Reason)
	}
	if c.UpdatedAt.After(j.UpdatedAt.Time) {
		j.UpdatedAt = c.UpdatedAt
	}
}

// JobView is a transcription as its owner sees it.
type JobView struct {
	JobFields
	Milestone        string  `json:"milestone" enum:"transcribing,review,ready,sent,failed"`
	TranscriptChange *Change `json:"transcriptChange"`
}

// View shows the transcription.
func (j Transcription) View() JobView {
	view := JobView{JobFields: j.JobFields, Milestone: j.Status().Milestone}
	if j.RawTranscript != "" {
		view.TranscriptChange = new(Compare(string(j.RawTranscript), string(j.NormalizedTranscript)))
	}
	return view
}

// JobStatus is a transcription as a device sees it.
type JobStatus struct {
	JobID      string      `json:"jobId"`
	MediaID    string      `json:"mediaId"`
	Milestone  string      `json:"milestone" enum:"transcribing,review,ready,sent,failed"`
	Label      string      `json:"label"`
	Done       bool        `json:"done"`
	OK         bool        `json:"ok"`
	Transcript wire.String `json:"transcript"`
	AutoSend   bool        `json:"autoSend"`
	CommandID  wire.String `json:"commandId"`
	Error      wire.String `json:"error"`
	UpdatedAt  wire.Time   `json:"updatedAt"`
}

// Status keeps a device polling while the prompt is on its way.
func (j Transcription) Status() JobStatus {
	milestone := Transcribing
	label := "Transcribing"
	switch outcome := j.DispatchStatus; {
	case outcome == Sent:
		milestone = Sent
		label = "Sent"
	case outcome == Queued, j.Stage == Dispatching, j.Stage == Ready && j.MaySend:
		label = "Sending"
	case outcome == Held, outcome == Unknown, outcome == "" && j.Stage == InReview:
		milestone = "review"
		label = "Needs review"
	case outcome != "", j.Stage == Failed:
		milestone = Failed
		label = "Failed"
	case j.Stage == Ready, j.Stage == Dispatched:
		milestone = Ready
		label = "Ready to send"
	}
	return JobStatus{
		JobID: j.ID, MediaID: j.MediaID, Milestone: milestone, Label: label, Done: milestone != Transcribing, OK: milestone != Failed,
		Transcript: j.Text(), AutoSend: j.AutoSend, CommandID: j.CommandID, Error: cmp.Or(j.DispatchError, j.LastError), UpdatedAt: j.UpdatedAt,
	}
}

// Event is the data of a media.transcription event, which has no transcript.
func (j Transcription) Event(now wire.Time) map[string]any {
	status := j.Status()
	return map[string]any{
		"jobId": j.ID, "mediaId": j.MediaID, "deviceId": j.DeviceID, "kind": j.Kind, "stage": j.Stage, "milestone": status.Milestone,
		"attempts": j.Attempts, "maxAttempts": j.MaxAttempts, "provider": j.Provider, "autoSend": j.AutoSend, "dispatchStatus": j.DispatchStatus,
		"commandId": j.CommandID, "lastError": j.LastError, "dispatchError": j.DispatchError, "failureKind": j.FailureKind, "failureCause": j.FailureCause,
		"observedAt": now, "terminal": j.Finished() && status.Done,
	}
}
