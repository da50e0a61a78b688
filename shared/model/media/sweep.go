package media

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// What a sweep removes.
const (
	SweepMedia  = "media"
	SweepUpload = "upload"
	// SweepBytes follows the deletion of a record. Its target is the upload that brought the bytes.
	SweepBytes = "bytes"
)

// UploadAfterlife is how long an upload is remembered past its expiry. It is swept
// again then, for bytes that a signed link let in after it had been closed.
const UploadAfterlife = 24 * time.Hour

// Sweep is something to remove at a certain time.
type Sweep struct {
	Kind     string    `json:"kind"`
	UserID   string    `json:"userId"`
	TargetID string    `json:"targetId"`
	DueAt    wire.Time `json:"dueAt"`
	Order    string    `json:"order"`
}

// NewSweep plans a removal.
func NewSweep(kind, userID, targetID string, due wire.Time) Sweep {
	return Sweep{Kind: kind, UserID: userID, TargetID: targetID, DueAt: due, Order: ident.Ordered(due.Time)}
}

// Sweeps selects an account's sweeps, the soonest first.
func Sweeps(userID string) table.Query { return table.Query{Partition: "sweeps#" + userID} }

// Key implements table.Record.
func (s Sweep) Key() table.Key {
	return table.Key{Partition: Sweeps(s.UserID).Partition, Sort: s.Order}
}

// Due implements table.Work.
func (s Sweep) Due() table.Due { return table.Due{Queue: work.RetentionQueue, At: s.DueAt.Time} }
