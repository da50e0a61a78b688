package protocol

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"
)

// Kinds of record.
const (
	KindWorkspace = "workspace"
	KindProject   = "project"
	KindThread    = "thread"
	KindBlocker   = "blocker"
	KindCatalogue = "catalogue"
)

// Record is the whole current state of one thing on the machine. With no
// content it is a tombstone.
type Record struct {
	Kind      string     `json:"kind"`
	Key       string     `json:"key"`
	Workspace *Workspace `json:"workspace,omitempty"`
	Project   *Project   `json:"project,omitempty"`
	Thread    *Thread    `json:"thread,omitempty"`
	Blocker   *Blocker   `json:"blocker,omitempty"`
	Catalogue *Catalogue `json:"catalogue,omitempty"`
	// Resolved marks the tombstone of a blocker that got its answer, as opposed to dying with its agent.
	Resolved bool `json:"resolved,omitempty"`
	// InTerminal marks the tombstone of a blocker that was answered at the machine's keyboard.
	InTerminal bool `json:"inTerminal,omitempty"`
}

// Gone reports whether the record is a tombstone.
func (r Record) Gone() bool {
	return r.Workspace == nil && r.Project == nil && r.Thread == nil && r.Blocker == nil && r.Catalogue == nil
}

// Digest identifies the record's content. A thread's UpdatedAt is left out:
// it moves with every streamed word, and alone is not worth a write.
func (r Record) Digest() string {
	if r.Thread != nil {
		thread := *r.Thread
		thread.UpdatedAt = ""
		r.Thread = &thread
	}
	return short(encode(r))
}

// Key turns a host's ids, which may be long and hold any character, into a short safe one.
func Key(ids ...string) string { return short(encode(ids)) }

// KeyLength is the length of every Key.
const KeyLength = 22

func short(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// MaxSnapshotKeys keeps a Snapshot, and its Ack, within one frame.
const MaxSnapshotKeys = 400

// Snapshot lists every record of a kind whose key is in (After, Through].
// The gateway drops what is not listed and asks for what differs.
type Snapshot struct {
	Kind  string `json:"kind"`
	After string `json:"after,omitempty"`
	// Through is empty on the last page.
	Through string            `json:"through,omitempty"`
	Digests map[string]string `json:"digests"`
	// Unlisted names the hosts that the connector has not heard from. Their records stay.
	Unlisted []string `json:"unlisted,omitempty"`
}

// A host's health, as the connector sees it.
const (
	HealthReady        = "ready"
	HealthStopped      = "stopped"
	HealthAuthFailed   = "auth_failed"
	HealthIncompatible = "incompatible"
	HealthError        = "error"
)

// Workspace describes what is behind a connector. It is ready when any host is.
type Workspace struct {
	Health string `json:"health"`
	// Detail says in plain words what is wrong and what to do.
	Detail         string    `json:"detail,omitempty"`
	T3Version      string    `json:"t3Version,omitempty"`
	T3Protocol     int       `json:"t3Protocol,omitempty"`
	Simulated      bool      `json:"simulated,omitempty"`
	Scopes         []string  `json:"scopes,omitempty"`
	TokenExpiresAt time.Time `json:"tokenExpiresAt,omitzero"`
	Projects       int       `json:"projects"`
	Threads        int       `json:"threads"`
	// Hosts lists those in use. It is absent where that is T3 alone.
	Hosts []HostHealth `json:"hosts,omitempty"`
	// DiskFull is true while the connector cannot write its state. Every host's health is then error.
	DiskFull bool `json:"diskFull,omitempty"`
	// ToolSources are there whatever the health.
	ToolSources []ToolSource `json:"toolSources,omitempty"`
}

// Project is a folder that agents work in.
type Project struct {
	ID                    string          `json:"id"`
	Title                 string          `json:"title"`
	WorkspaceRoot         string          `json:"workspaceRoot"`
	DefaultModelSelection json.RawMessage `json:"defaultModelSelection"`
	ThreadCount           int             `json:"threadCount"`
	CreatedAt             string          `json:"createdAt"`
	UpdatedAt             string          `json:"updatedAt"`
	Hosts                 []string        `json:"hosts,omitempty" doc:"Those that can start a thread in it: local, t3 or both. Absent for T3 Code alone."`
}

// Thread is one conversation, in the same shape for every host.
type Thread struct {
	ID               string          `json:"id"`
	ProjectID        string          `json:"projectId"`
	Title            string          `json:"title"`
	ModelSelection   json.RawMessage `json:"modelSelection"`
	RuntimeMode      string          `json:"runtimeMode"`
	InteractionMode  string          `json:"interactionMode"`
	Branch           *string         `json:"branch"`
	WorktreePath     *string         `json:"worktreePath"`
	Session          *Session        `json:"session"`
	LatestTurn       *Turn           `json:"latestTurn"`
	LatestReply      *Reply          `json:"latestReply"`
	Verb             string          `json:"verb,omitempty" doc:"What a running agent does: solving, searching, shaping or weaving."`
	Doing            string          `json:"doing,omitempty" doc:"The start of the step that it is running, such as a command."`
	SilentSince      string          `json:"silentSince,omitempty" doc:"Set once a running agent that waits for nobody has said and done nothing for 5 minutes."`
	Usage            *Usage          `json:"usage,omitempty"`
	Work             Work            `json:"work,omitzero"`
	PendingApprovals int             `json:"pendingApprovals"`
	PendingUserInput int             `json:"pendingUserInput"`
	CreatedAt        string          `json:"createdAt"`
	UpdatedAt        string          `json:"updatedAt"`
	Host             string          `json:"host,omitempty" doc:"local for a thread that the connector runs. Absent for T3 Code's."`
	Capabilities     *Capabilities   `json:"capabilities,omitempty"`
	Terminal         *Terminal       `json:"terminal,omitempty" doc:"Present while the session is open in a terminal, or in another program, on its machine."`
	Checkout         *Checkout       `json:"checkout,omitempty" doc:"Present where its machine shares its folder, which review, ship and undo need."`
}

// Agent is the instance id of the thread's agent, or empty if that is not known.
func (t Thread) Agent() string { return gjson.GetBytes(t.ModelSelection, "instanceId").Str }

// Runs reports whether its latest turn is running.
func (t Thread) Runs() bool { return t.LatestTurn != nil && t.LatestTurn.State == TurnRunning }

// Terminal says what can be done from afar to a session that is open on its machine.
type Terminal struct {
	Obstacle   string `json:"obstacle,omitempty" doc:"Why a prompt would wait, and what ends that. Absent when prompts go straight into the terminal."`
	Interrupts bool   `json:"interrupts" doc:"A turn can be interrupted from afar."`
}

// Session is the state of a thread's agent.
type Session struct {
	Status    string  `json:"status" doc:"idle, starting, running, ready, interrupted, stopped or error"`
	LastError *string `json:"lastError"`
}

// Turn is one prompt's worth of work.
type Turn struct {
	TurnID string `json:"turnId"`
	State  string `json:"state" doc:"queued, running, completed, interrupted or error"`
	Origin string `json:"origin,omitempty" doc:"Where an ended turn was prompted, if the connector has read it: gateway or laptop"`
	// Fresh marks an ended turn that is news even if its thread is new to the gateway.
	Fresh bool `json:"fresh,omitempty" doc:"It had only just ended when the connector first saw its thread."`
	// Attended holds back the push for its end.
	Attended bool   `json:"attended,omitempty" doc:"Someone was typing in its terminal when it ended."`
	Limit    *Limit `json:"limit,omitempty" doc:"A usage limit ended it."`
}

// States of a Turn.
const (
	TurnQueued      = "queued"
	TurnRunning     = "running"
	TurnCompleted   = "completed"
	TurnInterrupted = "interrupted"
	TurnError       = "error"
)

// Origins of a Turn.
const (
	OriginGateway = "gateway"
	OriginLaptop  = "laptop"
)

// Reply is an agent's finished message, or the start of it.
type Reply struct {
	MessageID string `json:"messageId"`
	Text      string `json:"text"`
	Truncated bool   `json:"truncated"`
	// FollowUps are the ids of the actions that the agent suggests next.
	FollowUps []string `json:"followUps,omitempty"`
	CreatedAt string   `json:"createdAt"`
}

// Kinds of Blocker.
const (
	BlockerApproval = "provider"
	BlockerQuestion = "question"
)

// Blocker is an open approval or question that an agent waits on.
type Blocker struct {
	Kind      string `json:"kind" enum:"provider,question"`
	RequestID string `json:"requestId"`
	ThreadID  string `json:"threadId"`
	// RequestKind is what an approval is for, such as command or file-change.
	RequestKind string `json:"requestKind,omitempty"`
	Summary     string `json:"summary,omitempty"`
	// Detail is the command or file itself where the host names it.
	Detail    string `json:"detail,omitempty"`
	Described bool   `json:"described,omitempty" doc:"detail is only the agent's words for the command, so no rule or push allows it."`
	// Folder is where a command would run, if the host knows.
	Folder string `json:"folder,omitempty"`
	// Root is the thread's own folder, and ProjectID its project, if the connector knew the thread by then.
	Root      string `json:"root,omitempty"`
	ProjectID string `json:"projectId,omitempty"`
	// OutsideSandbox marks a request to run a command with more than the agent's sandbox allows.
	OutsideSandbox bool `json:"outsideSandbox,omitempty"`
	// Diff is the change that is asked for, where the host has it.
	Diff         string `json:"diff,omitempty"`
	DiffWithheld bool   `json:"diffWithheld,omitempty" doc:"The change is to a credential file. Without the admin scope, diff only says so."`
	TurnID       string `json:"turnId,omitempty"`
	Truncated    bool   `json:"truncated,omitempty"`
	// Decisions limits the answers to an approval. Empty means all.
	Decisions []string   `json:"decisions,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	// FailedAnswers counts answers that T3 took and then could not deliver.
	FailedAnswers int    `json:"failedAnswers,omitempty"`
	RequestedAt   string `json:"requestedAt"`
	// TakesMessage is true where the connector passes on a decline's note. Elsewhere the gateway sends that as a prompt.
	TakesMessage bool `json:"takesMessage,omitempty"`
	// Host is absent for T3's.
	Host string `json:"host,omitempty"`
	// OnlyInTerminal marks one that takes no answer from afar. Its Summary says why, and what would change that.
	OnlyInTerminal bool `json:"onlyInTerminal,omitempty"`
	// Attended is true if someone was typing in its terminal when it opened.
	Attended bool `json:"attended,omitempty"`
	// Consequence follows the card by a moment.
	Consequence *Consequence `json:"consequence,omitempty"`
}

// What an approval can be for. T3 names others too.
const (
	RequestCommand    = "command"
	RequestFileChange = "file-change"
	RequestFileRead   = "file-read"
	// RequestPlan has the plan, in Markdown, as its Detail.
	RequestPlan = "plan"
	// RequestTool is any other tool. Its Detail is the tool's name, and then its input.
	RequestTool = "tool"
)

// Question is one thing that an agent asks.
type Question struct {
	ID          string   `json:"id"`
	Header      string   `json:"header"`
	Question    string   `json:"question"`
	Options     []Option `json:"options"`
	MultiSelect bool     `json:"multiSelect"`
}

// Option is one offered answer.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	// Value is what the agent wants back, where that is not the label.
	Value string `json:"value,omitempty"`
}

// Size is the number of bytes that a value of this package takes in a frame.
func Size(value any) int { return len(encode(value)) }
