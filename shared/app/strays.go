package app

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// strayAfterlife is how late the store may be in dropping an expired row.
const strayAfterlife = 3 * 24 * time.Hour

// stray leads from an account to a row of its own that no list holds, such as one whose key is a secret's hash.
type stray struct {
	UserID string    `json:"userId"`
	ID     string    `json:"id"`
	Row    table.Key `json:"row"`
	// Kind is as in holding.
	Kind      string    `json:"kind,omitempty"`
	ExpiresAt wire.Time `json:"expiresAt,omitzero"`
}

func strays(userID string) table.Query { return table.Query{Partition: "strays#" + userID} }

func (s stray) Key() table.Key { return table.Key{Partition: strays(s.UserID).Partition, Sort: s.ID} }

func (s stray) Expiry() time.Time { return s.ExpiresAt.Time }

// strayOf belongs in the commit that creates row, and outlasts it.
func strayOf(userID, kind string, row table.Record) stray {
	s := stray{UserID: userID, ID: ident.Rising("stray"), Row: row.Key(), Kind: kind}
	if expiring, ok := row.(table.Expiring); ok {
		return s.outlasting(wire.At(expiring.Expiry()))
	}
	return s
}

func (s stray) outlasting(expiry wire.Time) stray {
	s.ExpiresAt = expiry.Plus(strayAfterlife)
	return s
}
