package environment

import (
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	codeLife = 15 * time.Minute
	// sessionKept lets a late user be told "expired" rather than "unknown".
	sessionKept = 7 * 24 * time.Hour
)

// What a session's code is for.
const (
	PurposeEnrolment = "t3_enrollment"
	PurposeRotation  = "connector_rotation"
)

var codeUses = map[string]string{
	PurposeEnrolment: "connects a machine. Use it with agentctl connect",
	PurposeRotation:  "replaces a connector's secret. Use it with agentctl rotate",
}

// ErrUnknownCode answers a code that is wrong or spent.
var ErrUnknownCode = fault.New(fault.NotFound, "connect_code_invalid",
	"This connect code is not known, or has been used. Check it, or make a new one.")

// ConnectSession is an invitation for one machine to enrol, or to replace its secret.
type ConnectSession struct {
	ID            string      `json:"id"`
	UserID        string      `json:"userId"`
	Label         string      `json:"label"`
	AccessMode    string      `json:"accessMode" enum:"local,tailscale,online"`
	Purpose       string      `json:"purpose"`
	EnvironmentID wire.String `json:"environmentId"`
	Status        string      `json:"status" doc:"pending, completed, failed or expired"`
	ExpiresAt     wire.Time   `json:"expiresAt"`
	BaseURL       wire.String `json:"baseUrl"`
	Error         wire.String `json:"error"`
	CompletedAt   wire.Time   `json:"completedAt" nullable:"true"`
	CreatedAt     wire.Time   `json:"createdAt"`
	UpdatedAt     wire.Time   `json:"updatedAt"`
}

// NewConnectSession invites a new environment, or a new connector for the one named.
func NewConnectSession(userID, label, accessMode, environmentID string, now wire.Time) ConnectSession {
	accessMode = strings.ToLower(accessMode)
	if !slices.Contains([]string{"tailscale", "online"}, accessMode) {
		accessMode = "local"
	}
	return ConnectSession{
		ID: ident.New("cxn"), UserID: userID, Label: label, AccessMode: accessMode, Purpose: PurposeEnrolment,
		EnvironmentID: wire.String(environmentID), Status: "pending", ExpiresAt: now.Plus(codeLife), CreatedAt: now, UpdatedAt: now,
	}
}

// NewRotationSession invites a connector to replace its secret.
func NewRotationSession(connector Connector, now wire.Time) ConnectSession {
	session := NewConnectSession(connector.UserID, connector.Label, "", connector.EnvironmentID, now)
	session.Purpose = PurposeRotation
	return session
}

// SessionKey locates a connect session.
func SessionKey(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (s ConnectSession) Key() table.Key { return SessionKey(s.ID) }

// Owner is the account that made the invitation.
func (s ConnectSession) Owner() string { return s.UserID }

// Expiry implements table.Expiring.
func (s ConnectSession) Expiry() time.Time { return s.ExpiresAt.Add(sessionKept) }

// At returns the session as it reads at now.
func (s ConnectSession) At(now wire.Time) ConnectSession {
	if s.Status == "pending" && s.ExpiresAt.Reached(now) {
		s.Status = "expired"
	}
	return s
}

// Redeem spends the session, on its own purpose only.
func (s ConnectSession) Redeem(purpose, environmentID string, now wire.Time) (ConnectSession, error) {
	switch s.At(now).Status {
	case "pending":
		if s.Purpose != purpose {
			return s, fault.New(fault.Forbidden, "connect_code_wrong_purpose", "This code %s; it has not been spent.", codeUses[s.Purpose])
		}
		s.Status = "completed"
		s.EnvironmentID = wire.String(environmentID)
		s.CompletedAt = now
		s.UpdatedAt = now
		return s, nil
	case "expired":
		return s, fault.New(fault.Gone, "connect_code_expired", "This connect code lasted 15 minutes and has expired. Make a new one.")
	default:
		return s, ErrUnknownCode
	}
}

// ConnectCode leads from a code's hash to its session.
type ConnectCode struct {
	Hash      string    `json:"hash"`
	SessionID string    `json:"sessionId"`
	KeptUntil wire.Time `json:"keptUntil"`
}

// NewCode returns the session's code and the record that finds it again.
func (s ConnectSession) NewCode() (ConnectCode, string) {
	code := ident.Code()
	return ConnectCode{Hash: ident.HashCode(code), SessionID: s.ID, KeptUntil: wire.At(s.Expiry())}, code
}

// CodeKey locates a code as someone typed it.
func CodeKey(code string) table.Key { return ConnectCode{Hash: ident.HashCode(code)}.Key() }

// Key implements table.Record.
func (c ConnectCode) Key() table.Key { return table.Key{Partition: "code#" + c.Hash, Sort: "self"} }

// Expiry implements table.Expiring.
func (c ConnectCode) Expiry() time.Time { return c.KeptUntil.Time }
