package agent

import (
	"context"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// Watcher is a Driver that can also follow the sessions which its user runs in a terminal.
// The agent's own file of a session is all that we know of such a turn. It is only ever read.
type Watcher interface {
	// Files lists the files of all its sessions, without opening any.
	Files() []File
	// File returns the path of one session's, or nothing.
	File(sessionID string) string
	// Origin reads the start of a file.
	Origin(path string) Origin
	// FolderOf returns where the session works from this row on, if the row says.
	FolderOf(row gjson.Result) string
	// Fold tells a diary what one row of a file means. It remembers nothing, so reading can begin at any row.
	Fold(row gjson.Result, diary Diary)
	// Holds lists the sessions that a live process has open. It is called twice a second, so it must be cheap.
	Holds() []Hold
	// HoldsFolder is where Holds looks. changes is true if, as it now stands, no hold can begin without a change in it.
	HoldsFolder() (folder string, changes bool)
	// TypedAt is when a key was last pressed in a session's terminal, if that can be known.
	TypedAt(hold Hold, folder string) (at time.Time, known bool)
	// Reopen returns the command that opens a session in the agent's terminal interface.
	Reopen(sessionID string) []string
	// ForkPoint returns the agent's own name for the last of a session that a fork has, or nothing if the cut is at its start.
	// It returns ErrNoTurn if the agent's history lacks the turn.
	ForkPoint(ctx context.Context, sessionID string, cut Cut) (string, error)
}

// Cut ends a conversation after a turn, or before it.
type Cut struct {
	// TurnID is the id of the prompt of ours that began the turn, or the one that Fold gave it.
	TurnID string
	Before bool
}

// ErrNoTurn says that an agent's own history lacks a turn.
var ErrNoTurn = errors.New("the agent's history has no such turn")

// File is where an agent keeps a session.
type File struct {
	SessionID, Path string
	ChangedAt       time.Time
}

// Origin is how a session began.
type Origin struct {
	// InTerminal is false for one that a program began: T3 Code, a script, a parent agent, or we.
	InTerminal bool
	Folder     string
	// Prompt is the first, and empty while there is none.
	Prompt    string
	StartedAt time.Time
	// Model stands until a row names another.
	Model string
}

// What a held session does.
const (
	Idle    = "idle"
	Busy    = "busy"
	Waiting = "waiting"
	// InMenu is a dialog that its user may have opened, such as a list of models.
	InMenu = "in-menu"
)

// Hold is a live process's grip on a session. The agent may leave all but SessionID unknown.
type Hold struct {
	SessionID string
	// InTerminal is true if it is certainly a terminal's, and so not that of a process of ours.
	InTerminal bool
	Folder     string
	PID        int
	// Status has been so from Since.
	Status string
	Since  time.Time
}

// Diary hears what the rows of a session's file mean.
type Diary interface {
	Meter

	// At dates what follows, and reports whether to fold it: a row that our own process wrote has been heard already.
	// byTerminal says that the row itself names a terminal as its writer.
	At(at time.Time, byTerminal bool) bool
	// Set changes the settings that are not empty. A resumeMode is the one to go on in without the terminal, if that is another.
	Set(settings Settings, resumeMode string)
	// BeginTurn starts the turn with this id, unless it is the latest. With no id, it only makes sure that one runs.
	BeginTurn(id string)
	// Prompted adds the user's words to the running turn.
	Prompted(id, text string)
	EndTurn(state, cause string)
	Say(id, text string)
	Step(step Step)
	Subtask(task host.Subtask)
	// Decided says that a step no longer waits for an answer. It may have only its ID.
	Decided(step Step, verdict Verdict)
}

// Verdict is the answer that an agent has acted on.
type Verdict struct {
	Allowed bool
	// AtKeyboard and ByHook say whose it is, where that is known.
	AtKeyboard, ByHook bool
}

// Dialog is a request that a terminal shows too. The first answer wins.
type Dialog struct {
	protocol.Blocker
	// Step has the Kind and Text of what waits for it.
	Step Step
	// MayHide marks one that the terminal may not show for as long as we hold it.
	MayHide bool
	// Answer passes ours on, and is nil if that cannot be done. Whether it came first shows only afterwards.
	Answer func(Answer) error
}

// Hooked is a Watcher whose terminal tells of its dialogs through a hook.
type Hooked interface {
	// Hook reads a hook's input, and returns false for one that is no request. The dialog's Answer calls reply with the hook's output.
	Hook(input gjson.Result, reply func(Frame) error) (sessionID string, dialog Dialog, ok bool)
	// Advice is what to say of a request that no hook has told of.
	Advice() string
}

// Joinable is a Watcher whose terminal is the client of a server that takes other clients too.
type Joinable interface {
	// Join returns a line to a held session. It tells the guest of it until it is closed.
	Join(ctx context.Context, launch Launch, guest Guest) (Line, error)
}

// Guest hears a joined session. Its methods may wait, so a Line holds no lock of its own while it calls them.
type Guest interface {
	// Show gives text and steps in progress, under the ids that the file will have.
	Show(tell func(Progress))
	Ask(dialog Dialog)
	// Leave is as Thread's.
	Leave(blocker protocol.Blocker)
	// Closed says that the agent no longer waits on a request, whoever has answered.
	Closed(requestID string)
	// Decided is as Diary's.
	Decided(step Step, verdict Verdict)
	// Lost says that the line has ended.
	Lost()
}

// Progress is the part of a Thread that shows a turn as it goes.
type Progress interface {
	Write(id, more string)
	Step(step Step)
	Print(stepID, more string)
	Subtask(task host.Subtask)
}

// Line speaks to a session that a terminal holds, as its user.
type Line interface {
	// State does not wait.
	State() LineState
	// Prompt may have got through, unless it returns ErrNotNow or a Refusal. Only the session's file says that it has.
	Prompt(ctx context.Context, prompt Prompt, settings Settings) error
	Interrupt(ctx context.Context) error
	Close()
}

// LineState is what a Line can do just now.
type LineState struct {
	// Obstacle, if set, is a sentence on why a prompt must wait.
	Obstacle string
	// Settings has what the terminal shows, where that is newer than its file.
	Settings Settings
	// Full is true of a line that takes pictures, joins a running turn, and sets a prompt's modes.
	Full bool
}

// ErrNotNow says that a prompt has not got through, and can be given again.
var ErrNotNow = errors.New("the terminal cannot take a prompt just now")

// Refusal says why a prompt has not got through, and never will.
type Refusal string

func (r Refusal) Error() string { return string(r) }
