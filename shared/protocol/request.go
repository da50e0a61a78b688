package protocol

import (
	"strings"
	"time"
)

// The operations that the gateway may ask for. There is no way to ask for an
// arbitrary call to a host.
const (
	MethodPrompt    = "prompt"
	MethodInterrupt = "interrupt"
	MethodStop      = "stop"
	MethodApproval  = "approval"
	MethodAnswer    = "answer"
	MethodTerminal  = "terminal"
	MethodCreate    = "create"
	MethodRename    = "rename"
	MethodArchive   = "archive"
	MethodDelete    = "delete"
	MethodSettings  = "settings"

	// These only read.
	MethodProbe     = "probe"
	MethodCatalogue = "catalogue"
	MethodHistory   = "history"
	MethodDiff      = "diff"
	MethodOutput    = "output"

	// These have no id and get no answer.
	MethodWatch   = "watch"
	MethodUnwatch = "unwatch"
)

// Codes of a failed read that is the asker's to mend.
const (
	CodeNoThread  = "thread_not_found"
	CodeNoDiff    = "diff_not_found"
	CodeNoStep    = "step_not_found"
	CodeBadCursor = "invalid_cursor"
)

// CodeDiskFull is a refusal that the connector may not have been able to journal.
const CodeDiskFull = "disk_full"

// Attachments is the capability of taking pictures with a prompt.
const Attachments = "attachments"

// Methods lists the operations of this release.
func Methods() []string {
	return []string{
		MethodPrompt, MethodInterrupt, MethodStop, MethodApproval, MethodAnswer, MethodTerminal,
		MethodCreate, MethodRename, MethodArchive, MethodDelete, MethodSettings,
		MethodProbe, MethodCatalogue, MethodHistory, MethodDiff, MethodOutput, MethodWatch, MethodUnwatch,
		MethodListTools, MethodCallTool, MethodReadApp, MethodJob,
		MethodChanges, MethodFileDiff, MethodFileDiffs, MethodFile, MethodReceipt, MethodCompletions, MethodSearch,
		MethodGit, MethodGitStatus, MethodPullRequest, MethodRestore, MethodCheckpoints, MethodPreview,
		MethodArchived, MethodUnarchive,
	}
}

// Why a request is withdrawn.
const (
	WithdrawnByStop       = "stopped"
	WithdrawnByRevocation = "submitter_revoked"
	WithdrawnByOwner      = "withdrawn"
)

// Runtime modes, which say what an agent may do without asking.
const (
	ModeApprovalRequired = "approval-required"
	ModeAcceptEdits      = "auto-accept-edits"
	ModeAuto             = "auto"
	ModeFullAccess       = "full-access"
	// ModeKeep asks that the thread's own mode be left alone.
	ModeKeep = "keep"
)

// Interaction modes.
const (
	InteractionDefault = "default"
	InteractionPlan    = "plan"
)

// Decisions on an approval. Cancel also ends the turn.
const (
	DecisionAccept           = "accept"
	DecisionAcceptForSession = "acceptForSession"
	DecisionDecline          = "decline"
	DecisionCancel           = "cancel"
)

// Request asks the connector to do one thing, once.
type Request struct {
	RequestID string `json:"requestId"`
	Method    string `json:"method"`
	ThreadID  string `json:"threadId,omitempty"`
	// TraceID is the gateway's id for the HTTP request behind this one, for the log.
	TraceID string `json:"traceId,omitempty"`
	// DeadlineAt is by the gateway's clock. Answers have none.
	DeadlineAt time.Time `json:"deadlineAt,omitzero"`
	Payload    Payload   `json:"payload,omitzero"`
	// PayloadURL stands in for a payload too large for a frame. A relative
	// one is on the gateway's origin.
	PayloadURL string `json:"payloadUrl,omitempty"`
	// Attachments go with a prompt. Like PayloadURL, their links are new with each post.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Withdrawn says why a request that was posted before must no longer start.
	Withdrawn string `json:"withdrawn,omitempty"`
	// Cancels lists earlier prompts that a stop withdraws, arrived or not.
	Cancels []string `json:"cancels,omitempty"`
}

// T3's limits for the pictures of one message.
const (
	MaxAttachments     = 8
	MaxAttachmentBytes = 10 << 20
)

// Attachment is a picture.
type Attachment struct {
	Type        string `json:"type"`
	MediaID     string `json:"mediaId"`
	Name        string `json:"name"`
	ContentType string `json:"contentType"`
	SizeBytes   int64  `json:"sizeBytes"`
	SHA256      string `json:"sha256"`
	// URL is signed, and only a connector gets it. There is none once the picture has gone.
	URL string `json:"url,omitempty"`
}

// Payload holds the arguments of every method.
type Payload struct {
	Text        string `json:"text,omitempty"`
	RuntimeMode string `json:"runtimeMode,omitempty"`
	// Steer asks that a prompt join the running turn, where it can.
	Steer bool `json:"steer,omitempty"`
	// Thread is what to create, before a prompt too. A rename has only its title.
	Thread   NewThread `json:"thread,omitzero"`
	Settings Settings  `json:"settings,omitzero"`
	Cursor   string    `json:"cursor,omitempty"`
	Limit    int       `json:"limit,omitempty"`
	TurnID   string    `json:"turnId,omitempty"`
	StepID   string    `json:"stepId,omitempty"`
	// RequestID names the approval or question that is being answered.
	RequestID string `json:"requestId,omitempty"`
	Decision  string `json:"decision,omitempty"`
	// Message is a note for the agent, with a decline.
	Message string `json:"message,omitempty"`
	// Answers maps a question id to a label or text, or to a list of labels.
	Answers    map[string]any `json:"answers,omitempty"`
	TerminalID string         `json:"terminalId,omitempty"`
	Data       string         `json:"data,omitempty"`
	Cwd        string         `json:"cwd,omitempty"`
	Tool       *ToolRequest   `json:"tool,omitempty"`
	Job        *JobOrder      `json:"job,omitempty"`
	// Query also names the checkpoint of a restore.
	Query   Query     `json:"query,omitzero"`
	Git     *GitOrder `json:"git,omitempty"`
	Removal *Removal  `json:"removal,omitempty"`
}

// Settings is how a thread's turns run. What is empty stays as it is.
type Settings struct {
	RuntimeMode     string          `json:"runtimeMode,omitempty"`
	InteractionMode string          `json:"interactionMode,omitempty"`
	ModelSelection  *ModelSelection `json:"modelSelection,omitempty"`
}

// What an Outcome can report.
const (
	StatusDispatched = "dispatched"
	StatusCompleted  = "completed"
	StatusFailed     = "failed"
	StatusCancelled  = "cancelled"
	StatusUnknown    = "unknown"
)

// MaxResponseBytes bounds an agent's reply in an Outcome, as encoded.
const MaxResponseBytes = 512 << 10

// Outcome is all that the connector knows about a request. Each one stands
// alone, so a final outcome needs no earlier one to have arrived.
type Outcome struct {
	RequestID string `json:"requestId"`
	Status    string `json:"status"`
	// Accepted is true once its host has recorded the command.
	Accepted bool   `json:"accepted,omitempty"`
	Code     string `json:"code,omitempty"`
	Detail   string `json:"detail,omitempty"`

	// RuntimeMode is the mode that a prompt runs in. PreviousRuntimeMode is
	// set when the connector changed it.
	RuntimeMode         string `json:"runtimeMode,omitempty"`
	PreviousRuntimeMode string `json:"previousRuntimeMode,omitempty"`
	InteractionMode     string `json:"interactionMode,omitempty"`
	Reply               *Reply `json:"reply,omitempty"`
	// AlreadyStopped is true when a stop or interrupt found nothing running.
	AlreadyStopped bool `json:"alreadyStopped,omitempty"`
	// Steered is true when a prompt joined the running turn.
	Steered bool `json:"steered,omitempty"`
	// Waiting says that a dispatched prompt is in its host's queue, and Started that its turn has begun.
	// Started is sent only after Waiting or a withdrawal, and outranks Waiting in whatever order they come.
	Waiting bool `json:"waiting,omitempty"`
	Started bool `json:"started,omitempty"`
	// NeverStarted is true of an accepted prompt that has ended, and that its agent certainly did not run.
	NeverStarted bool `json:"neverStarted,omitempty"`
	// Git and Restored say what was done in the thread's folder, or why not.
	Git      *GitResult     `json:"git,omitempty"`
	Restored *RestoreResult `json:"restored,omitempty"`

	// One of these answers a read.
	Workspace   *Workspace      `json:"workspace,omitempty"`
	Catalogue   *Catalogue      `json:"catalogue,omitempty"`
	History     *History        `json:"history,omitempty"`
	Diff        *Diff           `json:"diff,omitempty"`
	Output      *Output         `json:"output,omitempty"`
	Tool        *ToolPart       `json:"tool,omitempty"`
	Changes     *ChangeList     `json:"changes,omitempty"`
	FileDiff    *FileDiff       `json:"fileDiff,omitempty"`
	FileDiffs   *FileDiffList   `json:"fileDiffs,omitempty"`
	File        *File           `json:"file,omitempty"`
	Receipt     *TurnReceipt    `json:"receipt,omitempty"`
	Completions []Completion    `json:"completions,omitzero"`
	GitStatus   *GitStatus      `json:"gitStatus,omitempty"`
	PullRequest *PullRequest    `json:"pullRequest,omitempty"`
	Checkpoints *CheckpointList `json:"checkpoints,omitempty"`
	Preview     *RestorePreview `json:"preview,omitempty"`
	Hits        *Hits           `json:"hits,omitempty"`
	Archive     *Archive        `json:"archive,omitempty"`
}

// Final reports whether no later outcome can follow.
func (o Outcome) Final() bool { return o.Status != StatusDispatched }

// FrameType is the frame that carries the outcome.
func (o Outcome) FrameType() string {
	switch o.Status {
	case StatusDispatched:
		return TypeAccepted
	case StatusCompleted:
		return TypeCompleted
	default:
		return TypeFailed
	}
}

// T3CommandID derives the id on which T3 de-duplicates a command's main step.
func T3CommandID(requestID string) string { return "t3cmd_" + bareID(requestID) }

// MessageID derives the id of a prompt's message in its thread.
func MessageID(requestID string) string { return messagePrefix + bareID(requestID) }

const messagePrefix = "msg_"

// Origin tells where a prompt came from by its message's id. T3's own clients use a bare UUID.
func Origin(messageID string) string {
	if strings.HasPrefix(messageID, messagePrefix) {
		return OriginGateway
	}
	return OriginLaptop
}

func bareID(requestID string) string { return strings.TrimPrefix(requestID, "cmd_") }
