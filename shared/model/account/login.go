package account

import (
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	loginLife = 10 * time.Minute
	// loginKept lets a terminal that slept learn the verdict. Anyone can make a login, so it is short.
	loginKept = time.Hour
)

// LoginStatus is where a login stands.
type LoginStatus string

// The statuses.
const (
	LoginPending   LoginStatus = "pending"
	LoginConfirmed LoginStatus = "confirmed"
	LoginDenied    LoginStatus = "denied"
)

// Why a login cannot be read or decided.
var (
	ErrUnknownLogin = fault.New(fault.NotFound, "not_found", "No login has this code. Type the code that agentctl login shows in your terminal.")
	ErrLoginExpired = fault.New(fault.Gone, "login_expired", "This login was not confirmed within 10 minutes. Run agentctl login again.")
)

// LoginView is what an owner sees of a login.
type LoginView struct {
	UserCode      string      `json:"userCode"`
	Label         string      `json:"label" doc:"The requester's own words, which prove nothing."`
	Scopes        Scopes      `json:"scopes" enum:"read,send,approve,admin"`
	Status        LoginStatus `json:"status" enum:"pending,confirmed,denied"`
	RequestedFrom string      `json:"requestedFrom" doc:"The requester's IP address."`
	CreatedAt     wire.Time   `json:"createdAt"`
	ExpiresAt     wire.Time   `json:"expiresAt"`
}

// Login is a terminal's request for a token. Its secret becomes that token's, so no later reply carries one.
type Login struct {
	LoginView
	SecretHash string `json:"secretHash"`
	// UserID is the account that decided. Until then the login belongs to none.
	UserID string `json:"userId,omitempty"`
}

// LoginScopes is what a login asks for by default.
func LoginScopes() Scopes { return Scopes{Read, Send, Approve} }

// NewLogin also returns the login's secret.
func NewLogin(label string, scopes Scopes, from string, now wire.Time) (Login, string) {
	secret := ident.Secret()
	return Login{SecretHash: ident.Hash(secret), LoginView: LoginView{
		UserCode: ident.Code(), Label: label, Scopes: scopes, Status: LoginPending, RequestedFrom: from, CreatedAt: now, ExpiresAt: now.Plus(loginLife),
	}}, secret
}

// Check refuses a login that nobody decided in time.
func (l Login) Check(now wire.Time) error {
	if l.Status == LoginPending && l.ExpiresAt.Reached(now) {
		return ErrLoginExpired
	}
	return nil
}

// Decide settles a login. The first verdict wins, and repeating it changes nothing.
func (l Login) Decide(userID string, verdict LoginStatus) (_ Login, changed bool, _ error) {
	switch l.Status {
	case verdict:
		return l, false, nil
	case LoginPending:
		l.Status = verdict
		l.UserID = userID
		return l, true, nil
	default:
		return l, false, fault.New(fault.Conflict, "login_already_decided", "This login has already been %s.", l.Status).With("status", l.Status)
	}
}

// LoginKey locates the login of a code as it was typed.
func LoginKey(userCode string) table.Key {
	return table.Key{Partition: "login#" + ident.HashCode(userCode), Sort: "self"}
}

// Key implements table.Record.
func (l Login) Key() table.Key { return LoginKey(l.UserCode) }

// Expiry implements table.Expiring.
func (l Login) Expiry() time.Time { return l.ExpiresAt.Add(loginKept) }
