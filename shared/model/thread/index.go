package thread

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Listing places a thread among the most recently active, so that a picker need not read them all.
type Listing struct {
	EnvironmentID string `json:"environmentId"`
	Order         string `json:"order"`
	ThreadKey     string `json:"threadKey"`
	ProjectID     string `json:"projectId"`
}

// Recent selects an environment's listings, the newest first.
func Recent(environmentID string) table.Query {
	return table.Query{Partition: "view#" + environmentID, Prefix: "recent#", Descending: true}
}

// Key implements table.Record.
func (l Listing) Key() table.Key {
	recent := Recent(l.EnvironmentID)
	return table.Key{Partition: recent.Partition, Sort: recent.Prefix + l.Order}
}

// ListingRow is the listing of a thread's row.
func (r Row) ListingRow() Listing {
	return Listing{EnvironmentID: r.EnvironmentID, Order: r.Listing, ThreadKey: r.Record.Key, ProjectID: r.Record.Thread.ProjectID}
}

func turnID(t *protocol.Thread) string {
	if t == nil || t.LatestTurn == nil {
		return ""
	}
	return t.LatestTurn.TurnID
}

// Closure lists a blocker's tombstone under its thread.
type Closure struct {
	EnvironmentID string    `json:"environmentId"`
	ThreadID      string    `json:"threadId"`
	Order         string    `json:"order"`
	BlockerKey    string    `json:"blockerKey"`
	ExpiresAt     wire.Time `json:"expiresAt"`
}

// Closures selects a thread's closures, the newest first.
func Closures(environmentID, threadID string) table.Query {
	return table.Query{Partition: "gone#" + environmentID, Prefix: "closed#" + protocol.Key(threadID) + "#", Descending: true}
}

// Key implements table.Record.
func (c Closure) Key() table.Key {
	closures := Closures(c.EnvironmentID, c.ThreadID)
	return table.Key{Partition: closures.Partition, Sort: closures.Prefix + c.Order}
}

// Expiry implements table.Expiring.
func (c Closure) Expiry() time.Time { return c.ExpiresAt.Time }

// Closure is that of a blocker's tombstone.
func (r Row) Closure(now wire.Time) Closure {
	return Closure{EnvironmentID: r.EnvironmentID, ThreadID: r.Last.ThreadID, Order: ident.Ordered(now.Time), BlockerKey: r.Record.Key, ExpiresAt: r.ExpiresAt}
}

// Statuses of a blocker.
const (
	Pending  = "pending"
	Resolved = "resolved"
	// Stale is one that closed with no sign that its agent got an answer.
	Stale = "stale"
)

// Status is that of the row's blocker, open or closed.
func (r Row) Status() string {
	switch {
	case !r.Record.Gone():
		return Pending
	case r.Record.Resolved:
		return Resolved
	default:
		return Stale
	}
}

// AnsweredIn is "terminal" for a blocker that was answered at its machine's keyboard, and otherwise empty.
func (r Row) AnsweredIn() string {
	if r.Record.InTerminal {
		return "terminal"
	}
	return ""
}

// ClosedAt is when the gateway learned that a record had gone.
func (r Row) ClosedAt() wire.Time {
	if r.ExpiresAt.IsZero() {
		return wire.Time{}
	}
	return r.ExpiresAt.Plus(-tombstoneLife)
}
