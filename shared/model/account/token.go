package account

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Scope is a part of an owner's powers.
type Scope string

// The scopes.
const (
	Read    Scope = "read"
	Send    Scope = "send"
	Approve Scope = "approve"
	// Admin includes the others, since it can make a token that has them.
	Admin Scope = "admin"
)

// Scopes is what a token may do.
type Scopes []Scope

// AllScopes returns every scope.
func AllScopes() Scopes { return Scopes{Read, Send, Approve, Admin} }

// CLIScopes is what the gateway leaves for the CLI, which an agent can run too.
func CLIScopes() Scopes { return Scopes{Read, Send} }

// ParseScopes reads scope names in any case and order.
func ParseScopes(names []string) (Scopes, error) {
	asked := map[Scope]bool{}
	for _, name := range names {
		scope := Scope(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(AllScopes(), scope) {
			return nil, fault.Field("scopes", "has %.40q, which is not one of read, send, approve and admin", name)
		}
		asked[scope] = true
	}
	if len(asked) == 0 {
		return nil, fault.Field("scopes", "must list at least one of read, send, approve and admin")
	}
	return slices.DeleteFunc(AllScopes(), func(s Scope) bool { return !asked[s] }), nil
}

// Require refuses a caller who lacks the scope.
func (s Scopes) Require(scope Scope) error {
	if slices.Contains(s, scope) || slices.Contains(s, Admin) {
		return nil
	}
	return fault.New(fault.Forbidden, "insufficient_scope",
		"This token lacks the %s scope. Use one that has it.", scope).With("requiredScope", scope)
}

// TokenKind tells an API token from a browser's session.
type TokenKind string

// The kinds of token.
const (
	API     TokenKind = "api"
	Session TokenKind = "session"
)

// MarshalJSON takes a token that was stored with no kind for an API token.
func (k TokenKind) MarshalJSON() ([]byte, error) { return wire.Encode(string(cmp.Or(k, API))) }

// sessionIdle is how long a session lasts unused.
const sessionIdle = 90 * 24 * time.Hour

// Token is an API token or a session, without its secret.
type Token struct {
	ID         string    `json:"id"`
	Kind       TokenKind `json:"kind" enum:"api,session"`
	UserID     string    `json:"userId"`
	Label      string    `json:"label"`
	Scopes     Scopes    `json:"scopes" enum:"read,send,approve,admin"`
	RevokedAt  wire.Time `json:"revokedAt" nullable:"true"`
	LastUsedAt wire.Time `json:"lastUsedAt" nullable:"true"`
	ExpiresAt  wire.Time `json:"expiresAt" nullable:"true" doc:"When a session lapses, unless it is used before. Null for an API token."`
	CreatedAt  wire.Time `json:"createdAt"`
	SignedOut  bool      `json:"signedOut,omitempty" doc:"A session that only its own holder has revoked. Its schedules go on."`
	DeviceID   string    `json:"deviceId,omitempty" doc:"The device that is revoked with it."`
}

// NewToken starts an API token.
func NewToken(userID, label string, scopes Scopes, now wire.Time) Token {
	return Token{ID: ident.New("tok"), Kind: API, UserID: userID, Label: label, Scopes: scopes, CreatedAt: now}
}

// NewSession starts a browser's session, which has every scope.
func NewSession(userID, label string, now wire.Time) Token {
	token := NewToken(userID, label, AllScopes(), now)
	token.Kind = Session
	token.Use(now)
	return token
}

// Use notes a call, which keeps a session alive.
func (t *Token) Use(now wire.Time) {
	t.LastUsedAt = now
	if t.Kind == Session {
		t.ExpiresAt = now.Plus(sessionIdle)
	}
}

// Disowned reports a token that must not live on in what it left. Signing oneself out takes nothing back.
func (t Token) Disowned() bool { return !t.RevokedAt.IsZero() && !t.SignedOut }

// Live reports whether the token still lets its holder in.
func (t Token) Live(now wire.Time) bool { return t.RevokedAt.IsZero() && !t.ExpiresAt.Reached(now) }

// TokenKey locates a token.
func TokenKey(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (t Token) Key() table.Key { return TokenKey(t.ID) }

// Owner is the account that the token acts for.
func (t Token) Owner() string { return t.UserID }

// TokenSecret leads from a secret's hash to its token.
type TokenSecret struct {
	Hash    string `json:"hash"`
	TokenID string `json:"tokenId"`
}

// SecretKey locates the TokenSecret of a presented secret.
func SecretKey(secret string) table.Key { return TokenSecret{Hash: ident.Hash(secret)}.Key() }

// Key implements table.Record.
func (s TokenSecret) Key() table.Key { return table.Key{Partition: "secret#" + s.Hash, Sort: "self"} }
