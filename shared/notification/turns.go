package notification

import (
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// owedFor is how long after a prompt's outcome its thread's record may still be on the way.
const owedFor = time.Minute

// Turns tells a thread's turns that we started from those typed at the laptop. The end of one of ours
// arrives twice, in either order and with no shared id: as the prompt's outcome, which notifies, and
// in the thread's record, which must not. Both commit this row, so each sees the other.
type Turns struct {
	EnvironmentID string `json:"environmentId"`
	ThreadID      string `json:"threadId"`
	// Counted is the latest turn that has been accounted for.
	Counted string `json:"counted,omitempty"`
	// Ahead says that the record showed an end while a prompt of ours had no outcome.
	Ahead bool `json:"ahead,omitempty"`
	// Owed counts outcomes whose turns the record has not shown.
	Owed      int       `json:"owed,omitempty"`
	OwedUntil wire.Time `json:"owedUntil,omitzero"`
	// Reply identifies the last outcome's reply. Prompts that shared a turn share it.
	Reply     string    `json:"reply,omitempty"`
	UpdatedAt wire.Time `json:"updatedAt"`
}

// Key implements table.Record.
func (t Turns) Key() table.Key {
	return table.Key{Partition: "turns#" + t.EnvironmentID, Sort: protocol.Key(t.ThreadID)}
}

// Expiry implements table.Expiring.
func (t Turns) Expiry() time.Time { return t.UpdatedAt.Add(Life) }

// Ending returns how a turn ended, or nothing. An interrupted turn is no news, and may not
// even be over: one that has yet to start is shown the same way.
func Ending(turn *protocol.Turn) Kind {
	if turn == nil {
		return ""
	}
	return map[string]Kind{"completed": TurnCompleted, "error": TurnFailed}[turn.State]
}

// PromptEnded takes in the outcome of a prompt that T3 had, given the turn that the record shows.
// It is news unless another prompt has reported the same turn.
func (t Turns) PromptEnded(reply string, shown *protocol.Turn, now wire.Time) (_ Turns, news bool) {
	if reply != "" && reply == t.Reply {
		return t, false
	}
	switch {
	case shown != nil && Ending(shown) == "" && shown.TurnID != t.Counted:
		t.Counted = shown.TurnID
	case !t.Ahead:
		t.Owed, t.OwedUntil = t.owed(now)+1, now.Plus(owedFor)
	}
	t.Ahead, t.Reply, t.UpdatedAt = false, reply, now
	return t, true
}

// TurnEnded takes in an end that the record shows. It is news when the turn was not ours.
func (t Turns) TurnEnded(turnID string, promptUnderWay bool, now wire.Time) (_ Turns, news bool) {
	switch {
	case turnID == t.Counted:
	case t.owed(now) > 0:
		t.Owed--
	case promptUnderWay:
		t.Ahead = true
	default:
		news = true
	}
	t.Counted, t.UpdatedAt = turnID, now
	return t, news
}

func (t Turns) owed(now wire.Time) int {
	if t.OwedUntil.Reached(now) {
		return 0
	}
	return t.Owed
}
