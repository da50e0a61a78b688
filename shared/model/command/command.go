// Package command holds the life of a command as pure rules:
//
//	approval_required ─► queued ─► dispatched ─► completed | failed | cancelled | unknown
//	        └► rejected | cancelled  └► failed | cancelled | unknown       blocked
package command

import (
	"encoding/json"
	"slices"
	"time"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Status is where a command stands.
type Status string

// The statuses.
const (
	Held       Status = "approval_required"
	Queued     Status = "queued"
	Dispatched Status = "dispatched"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Cancelled  Status = "cancelled"
	Rejected   Status = "rejected"
	Blocked    Status = "blocked"
	// Unknown means that it may or may not have run, and nobody can say.
	Unknown Status = "unknown"
)

// Final reports whether the status can no longer change.
func (s Status) Final() bool { return s != Held && s != Queued && s != Dispatched }

// Timing and size rules.
const (
	DefaultDeliverWithin = time.Minute
	MaxDeliverWithin     = 24 * time.Hour
	HoldLife             = 24 * time.Hour
	// MaxInlineBytes is the most text that is kept in the record rather than the blob store.
	MaxInlineBytes = 8 << 10
	// PreviewBytes is how much of a longer text the record keeps.
	PreviewBytes = 512
)

// Fields is what is stored about a command and may be shown.
type Fields struct {
	ID                  string      `json:"id"`
	UserID              string      `json:"userId"`
	DeviceID            wire.String `json:"deviceId"`
	EnvironmentID       string      `json:"environmentId"`
	ThreadID            wire.String `json:"threadId"`
	ClientRequestID     string      `json:"clientRequestId"`
	MacroRunID          wire.String `json:"macroRunId,omitempty" doc:"The run that it is a step of."`
	ScheduleID          wire.String `json:"scheduleId,omitempty"`
	ScheduleRunID       wire.String `json:"scheduleRunId,omitempty" doc:"The scheduled run that it carries out."`
	Rules               []RuleUsed  `json:"rules,omitempty" doc:"The standing rules whose answer it is."`
	Intent              Intent      `json:"intent"`
	InReplyTo           string      `json:"inReplyTo,omitempty" doc:"The start of the approval or question that it answers."`
	Status              Status      `json:"status" enum:"approval_required,queued,dispatched,completed,failed,cancelled,rejected,blocked,unknown"`
	Risk                policy.Risk `json:"risk"`
	Result              *Result     `json:"result"`
	Metrics             Metrics     `json:"metrics"`
	DeliverBy           wire.Time   `json:"deliverBy" nullable:"true" doc:"It does not start after this. Answers have no deadline."`
	ApprovedAt          wire.Time   `json:"approvalClaimedAt,omitzero"`
	WithdrawRequestedAt wire.Time   `json:"withdrawRequestedAt" nullable:"true" doc:"When its owner asked that it not start. Only the status says whether that came in time."`
	CreatedAt           wire.Time   `json:"createdAt"`
	UpdatedAt           wire.Time   `json:"updatedAt"`
}

// RuleUsed names a standing rule, which may have been deleted since.
type RuleUsed struct {
	ID      string `json:"id"`
	Command string `json:"command"`
}

// Command is the stored record.
type Command struct {
	Fields
	Submitter audit.Actor    `json:"submitter"`
	Network   policy.Network `json:"network,omitempty"`
	// TraceID is the id under which the request that made it is logged.
	TraceID string `json:"traceId,omitempty"`
	// HeldByCircumstance bars the submitting device from releasing the hold.
	HeldByCircumstance bool `json:"heldByCircumstance,omitempty"`
	KeepMode           bool `json:"keepMode,omitempty"`
	Steer              bool `json:"steer,omitempty"`
	// NewThread is created first. ModelRecovery says why it has another model than was asked for.
	NewThread     protocol.NewThread `json:"newThread,omitzero"`
	ModelRecovery json.RawMessage    `json:"modelRecovery,omitempty"`
	// Attachments go to T3 with a prompt. Recordings is the audio that its text stands for.
	Attachments []protocol.Attachment `json:"attachments,omitempty"`
	Recordings  []string              `json:"recordings,omitempty"`
	// Offer follows a prompt to T3, and invites the agent to suggest one of a device's actions. People are not shown it.
	Offer string `json:"offer,omitempty"`
	// WaitSeconds is set when the caller asked us to wait for an absent machine.
	WaitSeconds int `json:"waitSeconds,omitempty"`
	// ResolvedAnswers is the intent's answers as T3 wants them.
	ResolvedAnswers map[string]any `json:"resolvedAnswers,omitempty"`
	// NoteFollows is true of a decline whose host takes no note, so that the note follows it as a prompt.
	NoteFollows bool `json:"noteFollows,omitempty"`
	// LongIntent and LongResponse say that the record has only a preview, and a blob the rest.
	LongIntent   bool `json:"longIntent,omitempty"`
	LongResponse bool `json:"longResponse,omitempty"`
	// Started is true once the connector has said that the prompt's turn has begun.
	Started bool `json:"started,omitempty"`
	// NeverStarted is true once it has said that the prompt has ended in its host's queue.
	NeverStarted bool `json:"neverStarted,omitempty"`
	// Restored is true when its cause is older than a restore, so that it may have run under this id already.
	Restored bool `json:"restored,omitempty"`

	// Order is its place in its owner's history, and Place that in its thread's lane.
	Order    string    `json:"order"`
	Place    int64     `json:"place,omitempty"`
	QueuedAt wire.Time `json:"queuedAt,omitzero"`

	Changes    []Change   `json:"changes,omitempty"`
	Settlement Settlement `json:"settlement,omitzero"`
}

// Result explains a status.
type Result struct {
	Code        string `json:"code,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Dimension   string `json:"dimension,omitempty"`
	MatchedRule string `json:"matchedRule,omitempty"`
	// Error and Message repeat Code and Reason for a command that never reached T3.
	Error   string `json:"error,omitempty"`
	Message string `json:"message,omitempty"`

	Response            string `json:"response,omitempty" doc:"The agent's last message of the turn."`
	ResponseTruncated   bool   `json:"responseTruncated,omitempty"`
	RepliedAt           string `json:"repliedAt,omitempty"`
	Source              string `json:"source,omitempty"`
	RuntimeMode         string `json:"runtimeMode,omitempty" doc:"The mode that the prompt ran in."`
	PreviousRuntimeMode string `json:"previousRuntimeMode,omitempty" doc:"Set when the thread's mode was changed for the prompt. The change lasts."`
	InteractionMode     string `json:"interactionMode,omitempty" doc:"The thread's when its host got the prompt."`
	AlreadyStopped      bool   `json:"alreadyStopped,omitempty"`
	Steered             bool   `json:"steered,omitempty" doc:"The prompt joined the turn that was running."`
	WaitingInT3         bool   `json:"waitingInT3,omitempty" doc:"The prompt is dispatched, and in its host's queue behind another turn."`

	Git      *protocol.GitResult     `json:"git,omitempty" doc:"Of a Git command, or of a worktree that could not be made or removed."`
	Restored *protocol.RestoreResult `json:"restored,omitempty"`

	*StatusScreen
}

// StatusScreen is the result of a status intent.
type StatusScreen struct {
	thread.Screen
	thread.Freshness
}

// Metrics times a command.
type Metrics struct {
	AcknowledgementDurationMs *int64    `json:"acknowledgementDurationMs"`
	DispatchDurationMs        *int64    `json:"dispatchDurationMs"`
	CompletedAt               wire.Time `json:"completedAt" nullable:"true"`
	FailureAt                 wire.Time `json:"failureAt" nullable:"true"`
}

// Key locates a command.
func Key(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (c Command) Key() table.Key { return Key(c.ID) }

// Owner is the account that the command belongs to.
func (c Command) Owner() string { return c.UserID }

// Parts of a command that can live in the blob store.
const (
	IntentBlob   = "intent"
	PayloadBlob  = "payload"
	ResponseBlob = "response"
)

// BlobKey locates one of the command's long parts.
func (c Command) BlobKey(part string) string { return c.UserID + "/commands/" + c.ID + "-" + part }

// Payload is what the connector needs. It is whole only while the intent is.
func (c Command) Payload() protocol.Payload {
	intent := c.Intent
	if c.NoteFollows {
		intent.Message = ""
	}
	if intent.Method() != protocol.MethodPrompt {
		return protocol.Payload{
			TurnID: intent.TurnID, RequestID: intent.RequestID, Decision: intent.Decision, Message: intent.Message, Answers: c.ResolvedAnswers,
			TerminalID: intent.TerminalID, Data: intent.Data, Cwd: intent.Cwd, Thread: c.NewThread, Settings: intent.Settings,
			Git: intent.Git, Removal: intent.RemoveWorktree, Query: protocol.Query{CheckpointID: intent.CheckpointID},
		}
	}
	payload := protocol.Payload{Text: intent.PromptText() + c.Offer, RuntimeMode: protocol.ModeApprovalRequired, Steer: c.Steer, Thread: c.NewThread}
	if c.KeepMode {
		payload.RuntimeMode = protocol.ModeKeep
	}
	return payload
}

// Overdue reports a command that time alone may have settled.
func (c Command) Overdue(now wire.Time) bool {
	return (c.Status == Held && c.Hold().ExpiresAt.Reached(now)) || (c.Status == Queued && c.DeliverBy.Reached(now))
}

// Withdrawing reports a withdrawal that the connector has yet to answer.
func (c Command) Withdrawing() bool {
	return !c.WithdrawRequestedAt.IsZero() && !c.Started && !c.Status.Final()
}

// Advance notes where a dispatched prompt stands in T3, and reports whether that is news.
func (c *Command) Advance(outcome protocol.Outcome, now wire.Time) bool {
	if c.Started || (!outcome.Started && (!outcome.Waiting || c.Result.WaitingInT3)) {
		return false
	}
	c.Started = outcome.Started
	c.Result.WaitingInT3 = !outcome.Started
	c.UpdatedAt = now
	return true
}

// Move changes the status, and returns the records that must be committed together.
func (c *Command) Move(to Status, result *Result, by audit.Actor, now wire.Time) []table.Record {
	from := c.Status
	c.Status = to
	c.Result = result
	c.UpdatedAt = now

	c.stamp(now)
	c.settle(now)

	metadata := map[string]any{"intentType": c.Intent.Type, "risk": c.Risk}
	if from != "" {
		metadata["previousStatus"] = from
	}
	if Timed(from, to) {
		metadata["timing"] = c.Timing(to)
	}
	change := Change{From: from, To: to, ActorType: by.Type, ActorID: string(by.ID), Risk: c.Risk, At: now}
	if !to.Final() {
		change.Result = result.Preview()
	}
	c.Changes = append(slices.Clip(c.Changes), change)
	return []table.Record{*c, audit.New(by, "command."+string(to), c.ID, metadata, now)}
}

func (c *Command) stamp(now wire.Time) {
	if c.Metrics.AcknowledgementDurationMs == nil && c.Status != Queued {
		c.Metrics.AcknowledgementDurationMs = new(max(now.Since(c.CreatedAt).Milliseconds(), 0))
	}
	switch c.Status {
	case Queued:
		c.QueuedAt = now
		if c.WaitSeconds > 0 && !c.Intent.Unblocks() {
			c.DeliverBy = now.Plus(time.Duration(c.WaitSeconds) * time.Second)
		} else if !c.Intent.Unblocks() {
			c.DeliverBy = now.Plus(DefaultDeliverWithin)
		}
		if c.NewThread.Worktree != nil {
			c.DeliverBy = c.DeliverBy.Plus(protocol.MaxSetUp)
		}
	case Dispatched:
		c.Metrics.DispatchDurationMs = new(max(now.Since(c.QueuedAt).Milliseconds(), 0))
	case Completed:
		c.Metrics.CompletedAt = now
	case Failed, Blocked:
		c.Metrics.FailureAt = now
	default:
	}
}

// Waives reports a command that gives up unsaved work, or lets a changed hook run.
func (c Command) Waives() bool {
	return (c.Intent.RemoveWorktree != nil && c.Intent.RemoveWorktree.Discard != "") || (c.NewThread.Worktree != nil && c.NewThread.Worktree.Trust != "")
}
