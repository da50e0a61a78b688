// Package dialect owns all that differs between T3 Code's two protocols: it folds what either
// sends into one model, and writes the commands for each. It does no I/O.
package dialect

import (
	"encoding/json"
	"errors"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// Dialect is what differs between T3's protocols.
type Dialect interface {
	// Row reads a thread as the shell lists it.
	Row(raw json.RawMessage) (Row, error)
	NewDetail(threadID string) Detail
	// Only is the subscription's option that leaves out older turns.
	Only(read Span) Fields

	// Prompt joins the run that is named, if one is.
	Prompt(seen View, message Message, steeredRunID string) Fields
	Create(thread protocol.NewThread) Fields
	Rename(title string) Fields
	SetMode(mode string) Fields
	SetInteraction(mode string) Fields
	SetModel(from, to protocol.ModelSelection) Fields
	Respond(requestID, decision string, answers map[string]any) Fields
	// Halt returns nil when there is nothing to send.
	Halt(view View, stop bool) Fields
}

// Fields is a JSON object for T3.
type Fields = map[string]any

// Detail folds one thread's stream.
type Detail interface {
	Apply(item json.RawMessage) error
	View() View
	Fate(messageID string) Fate
	// Entries are oldest first. A step has its whole output.
	Entries() []protocol.Entry
	Checkpoints() []Checkpoint
}

// Decode reads what it can. A field whose type a later T3 has changed is left empty.
func Decode(raw json.RawMessage, into any) error {
	err := json.Unmarshal(raw, into)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return nil
	}
	return err
}

// upsert replaces the item with the same id, looking from the newest, or adds it.
func upsert[T any](items []T, item T, id func(T) string) []T {
	for i := len(items) - 1; i >= 0; i-- {
		if id(items[i]) == id(item) {
			items[i] = item
			return items
		}
	}
	return append(items, item)
}

func tidy(b protocol.Blocker) protocol.Blocker {
	b = readToolSummary(b)
	if b.RequestKind == protocol.RequestCommand {
		b.Detail = host.Unwrap(b.Detail)
	}
	return host.Tidy(b)
}

// Checkpoint is the state of the files after a turn.
type Checkpoint struct {
	TurnID string
	Count  int
}

// Span is how much of a thread is read. T3 sends all of that in one frame, however large, so a
// thread that has proved too large for one span is read by the next.
type Span int

// The spans, widest first.
const (
	WholeThread Span = iota
	RecentTurns
	LatestTurn
	// Nothing is left of a thread whose latest turn alone is too large.
	Nothing
)

// SubscribeThread is the stream that a detail folds.
const SubscribeThread = "orchestration.subscribeThread"

func threadFields(t protocol.NewThread) Fields {
	fields := Fields{
		"projectId": t.ProjectID, "title": t.Title, "modelSelection": t.ModelSelection,
		"runtimeMode": t.RuntimeMode, "interactionMode": t.InteractionMode, "branch": nil, "worktreePath": nil,
	}
	if t.Folder != "" {
		fields["worktreePath"] = t.Folder
	}
	if t.Branch != "" {
		fields["branch"] = t.Branch
	}
	return fields
}
