package t3

import (
	"encoding/json"
	"errors"
	"slices"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// dialect is what differs between T3's protocols.
type dialect interface {
	// row reads a thread as the shell lists it.
	row(raw json.RawMessage) (row, error)
	newDetail(threadID string) detail
	// only is the subscription's option that leaves out older turns.
	only(read span) fields

	// prompt joins the run that is named, if one is.
	prompt(seen View, message Message, steeredRunID string) fields
	create(thread fields) fields
	rename(title string) fields
	setMode(mode string) fields
	setInteraction(mode string) fields
	setModel(from, to protocol.ModelSelection) fields
	respond(requestID, decision string, answers map[string]any) fields
	// halt returns nil when there is nothing to send.
	halt(view View, stop bool) fields
}

// fields is a JSON object for T3.
type fields = map[string]any

// row is a thread in the shell.
type row struct {
	protocol.Thread
	// hidden is an archived or deleted thread.
	hidden bool
	// unlisted is a subagent or side chat that waits for nobody. T3 does not list those either.
	unlisted bool
	// active is true while its agent works or waits.
	active bool
}

// detail folds one thread's stream.
type detail interface {
	apply(item json.RawMessage) error
	view() View
	fate(messageID string) Fate
	// entries are oldest first. A step has its whole output.
	entries() []protocol.Entry
	checkpoints() []checkpoint
}

// View is a thread as far as its stream has told.
type View struct {
	// Sequence is T3's clock at the latest item.
	Sequence        int64
	RuntimeMode     string
	InteractionMode string
	// Busy is true from a prompt until its turn has ended.
	Busy bool
	// TakesQueue is true when T3 keeps a prompt for later while Busy.
	TakesQueue bool
	// ModeFixed is true when changing the mode now would kill the running turn.
	ModeFixed bool
	Blockers  []protocol.Blocker

	model protocol.ModelSelection
	// boundToProvider is true for a started thread that T3 cannot hand over to another agent.
	boundToProvider bool
	// resolved holds the requests that got their answer.
	resolved map[string]bool
	// newest is the agent's last message, finished or not.
	newest message
	// stepsAt is the sequence at which a step may last have changed, or 0 with none.
	stepsAt      int64
	verb         string
	work         protocol.Work
	gone         bool
	latestTurnID string
	latestOrigin string
	latestReply  *protocol.Reply
	activeRunID  string
	// runningTurnID is empty unless T3 has named the turn that runs.
	runningTurnID string
	// busyWith tells one turn from the next, from its prompt on. It is empty unless Busy.
	busyWith string
	// queuedRuns maps the message of each waiting prompt to its run.
	queuedRuns map[string]string
}

// Fate is what became of a prompt.
type Fate struct {
	host.Fate
	// Seen is true when T3 has the message.
	Seen bool
	// MaybeInterrupted is true when T3 reports an interrupted turn as completed too.
	MaybeInterrupted bool
	// tentative is an end that holds only if T3 does not start the prompt's turn in a moment after all.
	tentative bool
}

// found is the fate of a prompt whose message T3 has.
func found(fate host.Fate) Fate { return Fate{Fate: fate, Seen: true} }

// decode reads what it can. A field whose type a later T3 has changed is left empty.
func decode(raw json.RawMessage, into any) error {
	err := json.Unmarshal(raw, into)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return nil
	}
	return err
}

// message is a chat message of either protocol.
type message struct {
	ID        string `json:"id"`
	Role      string `json:"role"`
	Text      string `json:"text"`
	Streaming bool   `json:"streaming"`
	CreatedAt string `json:"createdAt"`
	TurnID    string `json:"turnId"`
	RunID     string `json:"runId"`
}

// lastReply is the agent's last message among those that match.
func lastReply(messages []message, limit int, match func(message) bool) *protocol.Reply {
	for i := len(messages) - 1; i >= 0; i-- {
		if m := messages[i]; m.Role == "assistant" && m.Text != "" && match(m) {
			return host.Reply(m.ID, m.Text, m.CreatedAt, limit)
		}
	}
	return nil
}

func lastOf(role string, messages []message) message {
	for _, m := range slices.Backward(messages) {
		if m.Role == role {
			return m
		}
	}
	return message{}
}

// origin counts a turn as the gateway's when any of its prompts is.
func origin(messages []message, ofTurn func(message) bool) string {
	for _, m := range messages {
		if m.Role == "user" && ofTurn(m) && protocol.Origin(m.ID) == protocol.OriginGateway {
			return protocol.OriginGateway
		}
	}
	return protocol.OriginLaptop
}

func finished(m message) bool { return !m.Streaming }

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

func tidy(b protocol.Blocker) protocol.Blocker { return host.Tidy(readToolSummary(b)) }
