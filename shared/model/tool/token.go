package tool

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// TokenLife is short, since a new one costs only a call through the connector.
const TokenLife = 15 * time.Minute

// Token lets an agent act for one thread.
type Token struct {
	Hash        string    `json:"hash"`
	ConnectorID string    `json:"connectorId"`
	ThreadID    string    `json:"threadId"`
	ExpiresAt   wire.Time `json:"expiresAt"`
}

// TokenKey locates the token with this secret.
func TokenKey(secret string) table.Key { return Token{Hash: ident.Hash(secret)}.Key() }

// Key implements table.Record.
func (t Token) Key() table.Key { return table.Key{Partition: "agenttoken#" + t.Hash, Sort: "self"} }

// Expiry implements table.Expiring.
func (t Token) Expiry() time.Time { return t.ExpiresAt.Time }
