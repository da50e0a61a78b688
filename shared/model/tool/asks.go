package tool

import (
	"maps"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const (
	maxPendingCards = 10
	maxAsks         = 200
	asksKept        = 365 * 24 * time.Hour
	listedLength    = 160
)

// Ask is the latest card on a topic.
type Ask struct {
	CardID   string `json:"cardId"`
	Status   string `json:"status"`
	Provider string `json:"provider,omitempty"`
	// ForgetAt is zero for what the thread remembers for good.
	ForgetAt wire.Time `json:"forgetAt"`
}

// Asks is what one thread has asked, by topic. It keeps a topic to one card, and remembers refusals and choices.
type Asks struct {
	EnvironmentID string         `json:"environmentId"`
	ThreadKey     string         `json:"threadKey"`
	Topics        map[string]Ask `json:"topics"`
	UpdatedAt     wire.Time      `json:"updatedAt"`
}

// NoAsks is a thread's before its first card.
func NoAsks(environmentID, threadKey string) Asks {
	return Asks{EnvironmentID: environmentID, ThreadKey: threadKey, Topics: map[string]Ask{}}
}

// Key implements table.Record.
func (a Asks) Key() table.Key {
	return table.Key{Partition: "asks#" + a.EnvironmentID, Sort: a.ThreadKey}
}

// Expiry implements table.Expiring.
func (a Asks) Expiry() time.Time { return a.UpdatedAt.Add(asksKept) }

// Forget drops what has lapsed.
func (a Asks) Forget(now wire.Time) {
	maps.DeleteFunc(a.Topics, func(_ string, ask Ask) bool { return ask.ForgetAt.Reached(now) })
}

// CheckRoom refuses one more card when the owner has enough to look at.
func (a Asks) CheckRoom() error {
	pending := 0
	for _, ask := range a.Topics {
		if ask.Status == Pending {
			pending++
		}
	}
	if pending >= maxPendingCards || len(a.Topics) >= maxAsks {
		return fault.New(
			fault.RateLimited,
			"too_many_cards",
			"A thread has at most %d cards waiting, and %d on record. End your turn, and wait for the owner.",
			maxPendingCards,
			maxAsks,
		)
	}
	return nil
}

// Note records how a card stands, unless a later card has its topic.
func (a *Asks) Note(c Card, now wire.Time) {
	if a.Topics[c.Topic].CardID > c.ID {
		return
	}
	ask := Ask{CardID: c.ID, Status: c.Status, Provider: c.Intent.Provider, ForgetAt: c.ExpiresAt}
	switch {
	case c.Kind == RequestCard && c.Intent.Purpose != ForModel && (c.Status == Rejected || (c.Status == Accepted && ask.Provider != "")):
		ask.ForgetAt = wire.Time{}
	case c.Status == Rejected && c.Kind == ApprovalCard:
		ask.ForgetAt = now.Plus(ApprovalLife)
	case c.Status != Pending && c.Status != Approved:
		ask.ForgetAt = now
	}
	a.Topics[c.Topic] = ask
	a.UpdatedAt = now
	a.Forget(now)
}

// Listed is a pending card, in as little as a device's poll needs.
type Listed struct {
	UserID        string    `json:"userId"`
	Kind          string    `json:"kind"`
	ID            string    `json:"id"`
	EnvironmentID string    `json:"environmentId"`
	ThreadID      string    `json:"threadId"`
	Title         string    `json:"title"`
	CreatedAt     wire.Time `json:"createdAt"`
	ExpiresAt     wire.Time `json:"expiresAt"`
}

// Listed is its row among the pending.
func (c Card) Listed() Listed {
	title, _ := clip.Line(c.Title(), listedLength)
	return Listed{c.UserID, c.Kind, c.ID, c.EnvironmentID, c.ThreadID, title, c.CreatedAt, c.ExpiresAt}
}

// PendingCards is the range of an account's Listed rows.
func PendingCards(userID string) table.Query { return table.Query{Partition: "pendingcards#" + userID} }

// Key implements table.Record.
func (l Listed) Key() table.Key {
	return table.Key{Partition: PendingCards(l.UserID).Partition, Sort: l.CreatedAt.String() + "#" + l.ID}
}
