package feed

import (
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// listeningLife is long, so that an account which always listens is noted about once a day.
const listeningLife = 24 * time.Hour

// Listening notes an account that may have a listener, so that news for everyone needs no scan.
type Listening struct {
	UserID string    `json:"userId"`
	Until  wire.Time `json:"until"`
}

// AllListening selects every such account.
func AllListening() table.Query { return table.Query{Partition: "listening"} }

// Key implements table.Record.
func (l Listening) Key() table.Key {
	return table.Key{Partition: AllListening().Partition, Sort: l.UserID}
}

// Expiry implements table.Expiring.
func (l Listening) Expiry() time.Time { return l.Until.Time }

// Cover makes the note last until a listener's end, and reports whether that is a change.
func (l Listening) Cover(end wire.Time) (Listening, bool) {
	if end.Reached(l.Until) {
		return l, false
	}
	l.Until = end.Plus(listeningLife)
	return l, true
}
