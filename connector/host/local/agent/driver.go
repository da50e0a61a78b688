// Package agent is what the local host asks of a driver, which knows one kind of coding agent.
//
// A driver does no I/O on a running agent. The host runs the process, and records every
// line that goes either way. A Session only folds those lines, and says what to send.
// So a connector that has restarted gives a new Session the record, and is where it was.
package agent

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// Driver knows one agent program.
type Driver interface {
	// ID is its instanceId, and Name what people call it.
	ID() string
	Name() string
	// Program is what must be on PATH.
	Program() string
	// Probe says whether the agent can run, with its models and capabilities. It leaves no process behind.
	Probe(ctx context.Context) protocol.Provider
	// Folders lists where the user has worked with it, by reading its files.
	Folders() []Folder
	// Command says how to start it for a thread.
	Command(launch Launch) (Command, error)
	// Session starts to fold the lines of one process. It must depend on nothing but its arguments and those lines.
	Session(launch Launch, thread Thread) Session
	// Has looks in the agent's own history for a prompt that was sent to a process which ended without a word on it.
	// It returns host.Landed, host.NotLanded or host.CannotTell.
	Has(ctx context.Context, launch Launch, messageID string) host.Landing
}

// Folder is one that an agent has worked in.
type Folder struct {
	Path   string
	UsedAt time.Time
}

// Launch is all that one process is started with. It is stored for as long as that process runs.
type Launch struct {
	// RunID is new for each process. It keeps apart the ids that an agent counts from zero.
	RunID  string `json:"runId"`
	Folder string `json:"folder"`
	// SessionID is the conversation to resume. It is empty until the agent has taken a prompt.
	SessionID string `json:"sessionId,omitempty"`
	// ForkOf, without a SessionID, is a conversation to begin with a copy of. ForkAt, if set, is the Watcher's ForkPoint at which that ends.
	ForkOf   string   `json:"forkOf,omitempty"`
	ForkAt   string   `json:"forkAt,omitempty"`
	Settings Settings `json:"settings"`
	// Tools is the command of the MCP server that the agent gets as ToolsName, if any.
	Tools []string `json:"tools,omitempty"`
}

// ToolsName is the name that agentctl mcp install uses too, so that an agent has the tools once.
const ToolsName = "agent-controller"

// Settings is how a thread's turns run. No field is empty.
type Settings struct {
	RuntimeMode     string `json:"runtimeMode"`
	InteractionMode string `json:"interactionMode"`
	Model           string `json:"model"`
}

// Frame is anything that encodes as one line of JSON.
type Frame = any

// Session is the conversation with one process. Only Sent and Heard may change it, or call its Thread.
// The host sends one frame at a time, and has passed it to Sent before it asks for another.
type Session interface {
	// Sent folds a frame that the agent was given, and Heard one that it wrote. What is not known is ignored.
	Sent(frame gjson.Result)
	Heard(frame gjson.Result)

	// Owed returns a frame that must be sent whatever the thread wants, such as a reply to a request that we do not serve, or nil.
	Owed() Frame
	// Prepare returns the next step towards taking a prompt with these settings. It is not called during a turn.
	Prepare(want Settings) Preparation
	// Prompt starts a turn. It is called only when Prepare has said Ready for the same settings.
	Prompt(prompt Prompt, settings Settings) Frame
	// Steer adds to the running turn. It returns nil if it cannot, and the prompt then waits.
	Steer(prompt Prompt) Frame
	// Answer returns nil for a request that is not open. carried says that the frame has the answer's Message.
	Answer(requestID string, answer Answer) (frame Frame, carried bool)
	// Interrupt ends the turn, and drops prompts that were sent and not taken. With nil, the process is ended instead.
	Interrupt() Frame
}

// ToolCarrier is a Session whose agent sends the messages for our MCP server among its lines, and does not run Launch.Tools.
type ToolCarrier interface {
	// ToolMessages has those that wait for a reply, by an id that no other of this process has.
	ToolMessages() map[string]json.RawMessage
	// ToolReply wraps a reply, which is nil for a notification.
	ToolReply(id string, reply json.RawMessage) Frame
}

// FolderFinder is a Session whose agent's lines do not say where a command would run.
type FolderFinder interface {
	// FindFolder reads that, for an open request, from the agent's own files. It changes nothing, and is empty if they do not say.
	FindFolder(requestID string) string
}

// SandboxReader is a Session whose agent's lines do not say whether a command would leave the sandbox. It marks them all as OutsideSandbox.
type SandboxReader interface {
	// StaysInside is true for an open request if the agent's own files show that it has not asked to. It changes nothing.
	StaysInside(requestID string) bool
}

// Preparation has at most one field set. With none, the session waits for the agent.
type Preparation struct {
	Send  Frame
	Ready bool
	// Restart asks for a new process, since this one cannot take the settings.
	Restart bool
	// Model is one that the agent has taken by itself, and that the thread must take too.
	Model string
	// Failure says in plain words why the agent cannot go on. Its process is then ended.
	Failure string
}

// Prompt is a message for the agent.
type Prompt struct {
	MessageID string         `json:"messageId"`
	Text      string         `json:"text"`
	Pictures  []host.Picture `json:"pictures,omitempty"`
}

// Answer is a person's word on a request.
type Answer struct {
	// Decision is one that the approval offered. Message is a note, with a decline.
	Decision, Message string
	// Answers has, for each question's id, the chosen options or the typed text.
	Answers map[string][]string
	// Settings is the thread's. An approved plan goes on in its RuntimeMode.
	Settings Settings
}
