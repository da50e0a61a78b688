// Package thread holds the projection: the gateway's copy of each machine's
// projects, threads and open blockers, from which every poll is answered.
package thread

import (
	"cmp"
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// tombstoneLife outlasts any late frame, and lets a repeated answer be recognised for a while.
const tombstoneLife = 7 * 24 * time.Hour

// Version orders the states that a connector sends.
type Version struct {
	Generation int64 `json:"generation"`
	Sequence   int64 `json:"sequence"`
}

// After reports whether v is newer than other.
func (v Version) After(other Version) bool {
	return v.Generation > other.Generation || (v.Generation == other.Generation && v.Sequence > other.Sequence)
}

// Freshness goes with every read of the projection.
type Freshness struct {
	Stale      bool      `json:"stale" doc:"True while the machine, or the host of a thread in this reply, is away, so that this may be out of date."`
	ObservedAt wire.Time `json:"observedAt" nullable:"true" doc:"When this was last known to be current."`
}

// Scope is the environment that rows belong to.
type Scope struct {
	UserID        string `json:"userId"`
	EnvironmentID string `json:"environmentId"`
}

// Range selects the scope's rows of one kind. Blockers live with the
// account, so that one read finds all that waits on an owner.
func (s Scope) Range(kind string) table.Query {
	if kind == protocol.KindBlocker {
		query := Blockers(s.UserID)
		query.Prefix += s.EnvironmentID + "#"
		return query
	}
	return table.Query{Partition: "view#" + s.EnvironmentID, Prefix: kind + "#"}
}

// Blockers selects an account's open approvals and questions.
func Blockers(userID string) table.Query {
	return table.Query{Partition: "inbox#" + userID, Prefix: "blocker#"}
}

// LiveKey locates a record that exists.
func (s Scope) LiveKey(kind, key string) table.Key {
	rows := s.Range(kind)
	return table.Key{Partition: rows.Partition, Sort: rows.Prefix + key}
}

// TombstoneKey locates a record that is gone. Tombstones are kept apart so that no poll reads them.
func (s Scope) TombstoneKey(kind, key string) table.Key {
	return table.Key{Partition: "gone#" + s.EnvironmentID, Sort: kind + "#" + key}
}

// Row is one record of the projection, or its tombstone.
type Row struct {
	Scope
	Record  protocol.Record `json:"record"`
	Digest  string          `json:"digest"`
	Version Version         `json:"version"`
	// Blob holds the whole blocker when Record has only its start.
	Blob    string   `json:"blob,omitempty"`
	Verdict *Verdict `json:"verdict,omitempty"`
	// HeldAnswers are answers that policy holds. They claim nothing until they are released.
	HeldAnswers []string `json:"heldAnswers,omitempty"`
	Risk        Risk     `json:"risk,omitzero"`
	// Last is the start of a blocker that has closed.
	Last *protocol.Blocker `json:"last,omitempty"`
	// Listing is a thread's place among the most recently active.
	Listing string `json:"listing,omitempty"`
	// GoneID is the id of a thread that has gone.
	GoneID    string    `json:"goneId,omitempty"`
	ExpiresAt wire.Time `json:"expiresAt,omitzero"`
}

// Verdict is the answer that won a blocker.
type Verdict struct {
	CommandID string `json:"commandId"`
	// Hash tells the same answer again from another.
	Hash string `json:"hash"`
	// Meaning does so while the request is known, however the answer's labels were cut for a screen.
	Meaning string `json:"meaning,omitempty"`
}

// Key implements table.Record.
func (r Row) Key() table.Key {
	if r.Record.Gone() {
		return r.TombstoneKey(r.Record.Kind, r.Record.Key)
	}
	return r.LiveKey(r.Record.Kind, r.Record.Key)
}

// Expiry implements table.Expiring.
func (r Row) Expiry() time.Time { return r.ExpiresAt.Time }

// Open reports a blocker that still needs a person.
func (r Row) Open() bool { return r.Record.Blocker != nil && r.Verdict == nil }

// Runs reports a thread whose turn is running.
func (r Row) Runs() bool { return r.Record.Thread != nil && r.Record.Thread.Runs() }

// Succeed returns next as the successor of r, or false when r is as new.
func (r Row) Succeed(next Row, now wire.Time) (Row, bool) {
	if !next.Version.After(r.Version) {
		return r, false
	}
	next.Verdict = r.Verdict
	next.HeldAnswers = r.HeldAnswers
	next.Risk = r.Risk
	before := r.Record.Blocker
	after := next.Record.Blocker
	if after != nil {
		next.Risk = RiskOf(*after)
	}
	switch {
	case next.Record.Gone() && r.Record.Gone():
		next.Record.Resolved = next.Record.Resolved || r.Record.Resolved
		next.Record.InTerminal = next.Record.InTerminal || r.Record.InTerminal
		next.Last = r.Last
		next.ExpiresAt = cmp.Or(r.ExpiresAt, now.Plus(tombstoneLife))
	case next.Record.Gone():
		next.ExpiresAt = now.Plus(tombstoneLife)
		if before != nil {
			next.Last = new(Preview(*before))
		} else if r.Record.Thread != nil {
			next.GoneID = r.Record.Thread.ID
		}
	case next.Record.Thread != nil:
		// It moves up with each turn, not with each word.
		next.Listing = r.Listing
		if r.Listing == "" || turnID(r.Record.Thread) != turnID(next.Record.Thread) {
			next.Listing = next.Record.Thread.UpdatedAt + "#" + next.Record.Key
		}
	case after != nil && (before == nil || after.FailedAnswers > before.FailedAnswers):
		next.Verdict = nil // it is asked anew, or T3 lost the answer: the agent still waits
	}
	return next, true
}
