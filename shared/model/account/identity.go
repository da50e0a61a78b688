package account

import (
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Issuers that are the gateway's own. A provider's has a colon.
const (
	// LocalIssuer vouches for the names that an operator gives to accounts.
	LocalIssuer = "local"
	// EmailIssuer files an account under its verified address, by which a new provider finds it.
	EmailIssuer = "email"
)

// Identity maps a way of signing in to an account, so that changing it moves no data.
type Identity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	UserID  string `json:"userId"`
	// TokenID is the session under which the provider's JWTs act. It has no secret.
	TokenID string `json:"tokenId,omitempty"`
	// RevokedAt is when the last such session was revoked, and with it the JWTs issued until then.
	RevokedAt wire.Time `json:"revokedAt,omitzero"`
}

// Key implements table.Record.
func (i Identity) Key() table.Key {
	return table.Key{Partition: "identity#" + ident.Hash(i.Issuer+"\n"+i.Subject), Sort: "self"}
}

// Departure takes a deleted identity's place until it signs up again, so that JWTs from before stay dead however long they last.
type Departure struct {
	Of table.Key `json:"of"`
	At wire.Time `json:"at"`
}

// Key implements table.Record.
func (d Departure) Key() table.Key { return table.Key{Partition: d.Of.Partition, Sort: "departure"} }

// IdentityEntry leads from an account to one of its identities.
type IdentityEntry struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	UserID  string `json:"userId"`
}

// Entry is the identity's place in its account.
func (i Identity) Entry() IdentityEntry {
	return IdentityEntry{Issuer: i.Issuer, Subject: i.Subject, UserID: i.UserID}
}

// Identity is where the entry leads.
func (e IdentityEntry) Identity() table.Key {
	return Identity{Issuer: e.Issuer, Subject: e.Subject}.Key()
}

// Identities selects an account's entries.
func Identities(userID string) table.Query {
	return table.Query{Partition: userID, Prefix: "identity#"}
}

// Key implements table.Record. An account has one identity at each issuer.
func (e IdentityEntry) Key() table.Key {
	return table.Key{Partition: e.UserID, Sort: "identity#" + ident.Hash(e.Issuer)}
}
