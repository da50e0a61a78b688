package host

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentcontroller/shared/protocol"
)

// ErrAgain asks for another attempt at once, because things have changed.
var ErrAgain = errors.New("try again")

// Task is one operation in a host's hands. An error from it means that nothing
// is known yet, and it is called again. It does not outlive the connector's process.
type Task interface {
	// Do returns a final outcome or, for a prompt, a dispatched one. It makes its
	// change inside Operation.Begin, and is called again only if Landed allows.
	Do(ctx context.Context) (protocol.Outcome, error)
	// Landed looks for an operation that was begun and has no outcome. With Landed it returns what Do would have.
	// With NotLanded, the RuntimeMode of what it returns is the thread's now, if the operation may have changed it.
	Landed(ctx context.Context) (Landing, protocol.Outcome, error)
	// Follow returns the end of a dispatched prompt, or an earlier fate for which news is true.
	Follow(ctx context.Context, news func(Fate) bool) (Fate, error)
	// Withdraw takes a dispatched prompt out of the host's queue, if it is still there.
	Withdraw(ctx context.Context) error
}

// Landing says whether an operation has reached its host.
type Landing int

const (
	// CannotTell means that it may have, and must never be done again.
	CannotTell Landing = iota
	// Repeatable means that it may have, and that doing it again does no harm.
	Repeatable
	// NotLanded means that it has not, and never will.
	NotLanded
	// Landed means that it has.
	Landed
)

// Operation is a request that changes something.
type Operation struct {
	ID, Method, ThreadID string
	// Payload is there by the time that Do is called.
	Payload protocol.Payload
	// BeforeTurn, if set, is for a host that is about to begin a turn with this prompt. If it has waited, the thread may have changed.
	BeforeTurn func(context.Context) (waited bool)
	Once
}

// Turn is one that a prompt is about to begin.
type Turn struct {
	// ID is empty where the host names it only later.
	ThreadID, ID, MessageID string
	Folder, Text            string
}

// MessageID names a prompt's message in its thread.
func (op Operation) MessageID() string { return protocol.MessageID(op.ID) }

// ModeOn returns the mode that a prompt runs in, on a thread that is in this one. Anything but an express keep gets the safe mode.
func (op Operation) ModeOn(threadMode string) string {
	if op.Payload.RuntimeMode == protocol.ModeKeep {
		return threadMode
	}
	return protocol.ModeApprovalRequired
}

// BusyThread is the obstacle of an operation that waits for a turn to end.
const BusyThread = "The thread was busy with another turn."

// Once is the executor, as a task sees it.
type Once interface {
	// Begin stores the notes, if any, and that the operation may reach the host, and then runs step.
	// No stop can come between the two. For one that must not start any more, it returns ErrAgain.
	Begin(note func(*Notes), step func() error) error
	// Journal returns what is stored about the operation.
	Journal() (Progress, error)
	// Over reports that it is late or withdrawn, and will not be begun again.
	Over() bool
	// Wait runs a wait that also ends at the deadline or with a withdrawal, and returns ErrAgain. The obstacle is what it waits for.
	Wait(ctx context.Context, obstacle string, until func(context.Context) error) error
	// Pictures fetches a prompt's pictures. Its error must be passed on.
	Pictures(ctx context.Context) ([]Picture, error)
	// OtherPrompts lists the thread's other prompts in hand, once none of them is inside Begin.
	// It adds what a crash has cut off there, which may be a prompt that runs.
	OtherPrompts() ([]Progress, error)
	// NoteOn changes the notes of those other prompts that were begun.
	NoteOn(note func(*Notes), others []Progress) error
}

// Progress is how far an operation has come.
type Progress struct {
	ID    string
	Begun bool
	// Dispatched is true while its host has it, and its end is not yet known.
	Dispatched bool
	// Ended is true once its final outcome is on disk.
	Ended bool
	Notes
	// Done closes when it has a final outcome, or the connector stops.
	Done <-chan struct{}
}

// Notes is what a host must remember about an operation through a crash. The journal stores it.
type Notes struct {
	// Mode is the one that a prompt runs in, and PreviousMode the thread's, if we changed it.
	Mode         string `json:"mode,omitempty"`
	PreviousMode string `json:"previousMode,omitempty"`
	Interaction  string `json:"interaction,omitempty"`
	Steered      bool   `json:"steered,omitempty"`
	// Interrupted is set when we cut a prompt's turn short, for a host that does not record that.
	Interrupted bool `json:"interrupted,omitempty"`
	// TurnID is the turn that an interrupt is for.
	TurnID string `json:"turnId,omitempty"`
	// ToTerminal marks an answer that may have gone to a terminal, which keeps no record of it.
	ToTerminal bool `json:"toTerminal,omitempty"`
}

// LeftOn adds to the outcome of a prompt that did not run that it changed its thread's mode, if the thread's mode now shows so.
func (n Notes) LeftOn(outcome protocol.Outcome, modeNow string) protocol.Outcome {
	if n.PreviousMode == "" || modeNow != n.Mode {
		return outcome
	}
	outcome.RuntimeMode = n.Mode
	outcome.PreviousRuntimeMode = n.PreviousMode
	outcome.Detail = strings.TrimSpace(
		fmt.Sprintf("%s The thread's mode was changed for it from %s to %s, and stays so.", outcome.Detail, n.PreviousMode, n.Mode),
	)
	return outcome
}

// Picture is an image file.
type Picture struct {
	Name        string `json:"name"`
	ContentType string `json:"contentType"`
	Data        []byte `json:"data"`
}

// Fate is what has become of a prompt that its host has.
type Fate struct {
	// Queued is true while it waits for its turn, and Dequeued when it ended there.
	Queued, Dequeued bool
	// Untaken is true of one that has ended with no sign that its agent had it.
	Untaken bool
	// Steered is true once it has joined a running turn, on a host that cannot know that at first.
	Steered bool
	// TurnID is the host's name for its turn, if that is not its message's id.
	TurnID string
	// Status is empty until its turn has ended.
	Status       string
	Code, Detail string
	Reply        *protocol.Reply
}

// Interrupted is the fate of a turn that someone cut short.
func Interrupted() Fate {
	return Fate{Status: protocol.StatusCancelled, Code: "interrupted", Detail: "The turn was interrupted."}
}

// TurnFailed is the fate of a turn that ended with an error.
func TurnFailed(reason string) Fate {
	if reason == "" {
		reason = "The agent's turn failed."
	}
	return Fate{Status: protocol.StatusFailed, Code: "turn_failed", Detail: Start(reason, MaxErrorBytes)}
}

// Untraceable is the fate of a prompt whose turn cannot be found.
func Untraceable(detail string) Fate {
	return Fate{Status: protocol.StatusUnknown, Code: "turn_not_found", Detail: detail}
}

// ThreadGone is the fate of a prompt whose thread went first.
func ThreadGone() Fate {
	return Untraceable("Its thread was archived or deleted before the end of the turn was seen.")
}

// Dispatched is the outcome of a prompt that its host has.
func Dispatched(notes Notes) protocol.Outcome {
	return protocol.Outcome{
		Status: protocol.StatusDispatched, Accepted: true, Steered: notes.Steered,
		RuntimeMode: notes.Mode, PreviousRuntimeMode: notes.PreviousMode, InteractionMode: notes.Interaction,
	}
}

// Completed is the outcome of any other operation that its host has done.
func Completed() protocol.Outcome {
	return protocol.Outcome{Status: protocol.StatusCompleted, Accepted: true}
}

// Failed is the outcome of an operation that has certainly not run.
func Failed(code, detail string) protocol.Outcome {
	return protocol.Outcome{Status: protocol.StatusFailed, Code: code, Detail: detail}
}

// Unknown is the outcome of an operation that may have run.
func Unknown(detail string) protocol.Outcome {
	return protocol.Outcome{Status: protocol.StatusUnknown, Code: "outcome_unknown", Detail: detail}
}

// RequestClosed is the outcome of an answer that comes too late.
func RequestClosed() protocol.Outcome {
	return Failed("request_closed", "The agent no longer waits for this answer.")
}

// Closing is a wait for a channel to close.
func Closing(event <-chan struct{}) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-event:
		case <-ctx.Done():
		}
		return nil
	}
}
