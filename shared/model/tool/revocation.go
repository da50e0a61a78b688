package tool

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	revokeWithin  = 24 * time.Hour
	revokeSoonest = time.Minute
)

// Revocation holds tokens that the gateway has let go, until their provider has ended them.
// It belongs to no account, since it must outlast the deletion of one.
type Revocation struct {
	ConnectionID string    `json:"connectionId"`
	Sealed       string    `json:"sealed"`
	CreatedAt    wire.Time `json:"createdAt"`
	DueAt        wire.Time `json:"dueAt"`
}

// Key implements table.Record.
func (r Revocation) Key() table.Key {
	return table.Key{Partition: "revocation#" + ident.Hash(r.Sealed), Sort: "self"}
}

// Due implements table.Work. The tools' worker has the sealing key, and may wait for a provider.
func (r Revocation) Due() table.Due { return table.Due{Queue: work.ToolQueue, At: r.DueAt.Time} }

// Postpone doubles the wait after a failure. It is false once it is time to give up.
func (r *Revocation) Postpone(now wire.Time) bool {
	age := now.Since(r.CreatedAt)
	r.DueAt = now.Plus(max(min(age, revokeWithin-age), revokeSoonest))
	return age < revokeWithin
}
