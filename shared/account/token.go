package account

import (
	"slices"
	"strings"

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

// Token is an API token, without its secret.
type Token struct {
	ID         string    `json:"id"`
	UserID     string    `json:"userId"`
	Label      string    `json:"label"`
	Scopes     Scopes    `json:"scopes" enum:"read,send,approve,admin"`
	RevokedAt  wire.Time `json:"revokedAt" nullable:"true"`
	LastUsedAt wire.Time `json:"lastUsedAt" nullable:"true"`
	CreatedAt  wire.Time `json:"createdAt"`
}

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
