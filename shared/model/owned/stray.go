package owned

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// strayAfterlife is how late the store may be in dropping an expired row.
const strayAfterlife = 3 * 24 * time.Hour

// Stray leads from an account to a row of its own that no list holds, such as one whose key is a secret's hash.
type Stray struct {
	UserID string    `json:"userId"`
	ID     string    `json:"id"`
	Row    table.Key `json:"row"`
	// Kind is as in holding.
	Kind      string    `json:"kind,omitempty"`
	ExpiresAt wire.Time `json:"expiresAt,omitzero"`
}

// Strays selects an account's.
func Strays(userID string) table.Query { return table.Query{Partition: "strays#" + userID} }

// Key implements table.Record.
func (s Stray) Key() table.Key { return table.Key{Partition: Strays(s.UserID).Partition, Sort: s.ID} }

// Expiry implements table.Expiring.
func (s Stray) Expiry() time.Time { return s.ExpiresAt.Time }

// StrayOf belongs in the commit that creates row, and outlasts it.
func StrayOf(userID, kind string, row table.Record) Stray {
	s := Stray{UserID: userID, ID: ident.Rising("stray"), Row: row.Key(), Kind: kind}
	if expiring, ok := row.(table.Expiring); ok {
		return s.Outlasting(wire.At(expiring.Expiry()))
	}
	return s
}

// Outlasting keeps the stray for as long as its row may linger after this time.
func (s Stray) Outlasting(expiry wire.Time) Stray {
	s.ExpiresAt = expiry.Plus(strayAfterlife)
	return s
}
