package tool

import (
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const (
	// AuthorizationLife is the time that an owner has at the provider's sign-in page.
	AuthorizationLife = 15 * time.Minute
	authorizationKept = 24 * time.Hour
	// TokenRequestWithin bounds a request for tokens. A lease outlasts it.
	TokenRequestWithin = 8 * time.Second
	leaseLife          = 15 * time.Second
	renewAhead         = time.Minute
)

// Lease lets one request at a time spend something that works once. It lapses if its holder dies.
type Lease struct {
	Holder string    `json:"holder"`
	Until  wire.Time `json:"until"`
}

// Take reports whether holder has it now.
func (l *Lease) Take(holder string, now wire.Time) bool {
	if l.Holder == "" || l.Until.Reached(now) {
		*l = Lease{holder, now.Plus(leaseLife)}
	}
	return l.Holder == holder
}

// Authorization is one attempt to sign in with OAuth.
type Authorization struct {
	UserID       string      `json:"userId"`
	StateHash    string      `json:"stateHash"`
	ConnectionID string      `json:"connectionId"`
	IntentID     wire.String `json:"intentId"`
	// Setup is the connection's when this began.
	Setup string `json:"setup"`
	// Sealed holds the PKCE verifier and the client, until it has Ended.
	Sealed    string              `json:"sealed"`
	Lease     Lease               `json:"lease"`
	Ended     bool                `json:"ended"`
	Problem   *protocol.ToolError `json:"problem,omitempty"`
	ExpiresAt wire.Time           `json:"expiresAt"`
}

// Key implements table.Record. It holds the account, so that no other can find it.
func (z Authorization) Key() table.Key {
	return table.Key{Partition: "authorizations#" + z.UserID, Sort: z.StateHash}
}

// Expiry implements table.Expiring.
func (z Authorization) Expiry() time.Time { return z.ExpiresAt.Add(authorizationKept) }

// Setup changes whenever the owner gives a connection an address or a way of signing in.
func (c Connection) Setup() string { return ident.Hash(c.Sealed) }

// IssuedKey locates what a provider has issued to a connection: its Tokens, or its Inbox.
func IssuedKey(userID, connectionID string) table.Key {
	return table.Key{Partition: "issued#" + userID, Sort: connectionID}
}

// Issue says to whom something was issued. It is of no use to the connection's next Identity.
type Issue struct {
	UserID       string `json:"userId"`
	ConnectionID string `json:"connectionId"`
	Identity     int    `json:"identity"`
}

// Issue is the connection as it is now.
func (c Connection) Issue() Issue { return Issue{c.UserID, c.ID, c.Identity} }

// Key implements table.Record.
func (i Issue) Key() table.Key { return IssuedKey(i.UserID, i.ConnectionID) }

// Tokens are a connection's sign-in with OAuth.
type Tokens struct {
	Issue
	Sealed string `json:"sealed"`
	// Serial rises with each access token.
	Serial int `json:"serial"`
	// RenewAt and ExpiresAt are zero where the provider does not tell.
	RenewAt   wire.Time `json:"renewAt"`
	ExpiresAt wire.Time `json:"expiresAt"`
	Lease     Lease     `json:"lease"`
	// Dead says that the provider has refused to renew them.
	Dead bool `json:"dead"`
}

// Replace takes a new access token, which lasts for life.
func (t *Tokens) Replace(sealed string, life time.Duration, now wire.Time) {
	*t = Tokens{Issue: t.Issue, Sealed: sealed, Serial: t.Serial + 1}
	if life > 0 {
		t.RenewAt = now.Plus(life - min(life/2, renewAhead))
		t.ExpiresAt = now.Plus(life)
	}
}

// Inbox is a channel's address.
type Inbox struct {
	Issue
	ID    string `json:"id"`
	Email string `json:"email"`
}
