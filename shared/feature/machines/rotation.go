package machines

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var errOtherConnectorsCode = fault.New(fault.Forbidden, "connect_code_mismatch", "This code was made for another connector. Make one for this machine.")

// InviteRotation returns a code with which one connector can replace its secret.
func (f *Feature) InviteRotation(ctx context.Context, by audit.Actor, connectorID string) (environment.ConnectSession, string, error) {
	connector, err := environment.Connectors.Owned(ctx, f.Table, by.UserID, connectorID)
	if err != nil {
		return environment.ConnectSession{}, "", err
	}
	if connector.Revoked() {
		return environment.ConnectSession{}, "", fault.Missing(environment.Connectors.Noun)
	}
	now := f.Now()
	session := environment.NewRotationSession(connector, now)
	return f.createSession(ctx, by, session, map[string]any{"purpose": session.Purpose})
}

// Rotated is a connector with its next secret.
type Rotated struct {
	Connector environment.ConnectorView `json:"connector"`
	Rotation  PendingRotation           `json:"rotation"`
	Secret    string                    `json:"secret" doc:"Replaces the old one when a ticket got with it opens a socket."`
}

// PendingRotation says how long both secrets work.
type PendingRotation struct {
	ID        string    `json:"id"`
	ExpiresAt wire.Time `json:"expiresAt"`
}

// Rotate spends a rotation code on a second secret. A repeat with the same
// resume key gets the same secret, for as long as that is pending.
func (f *Feature) Rotate(ctx context.Context, caller core.Caller, code, resumeKey string) (rotated Rotated, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, connector, err := stillAuthenticated(ctx, tx, *caller.Connector, now)
		if err != nil {
			return err
		}
		session, err := sessionOfCode(ctx, tx, code)
		if err != nil {
			return err
		}
		secret, repeated := connector.Rotation.Repeat(session.ID, resumeKey, now)
		if !repeated {
			redeemed, err := session.Redeem(environment.PurposeRotation, env.ID, now)
			if err != nil {
				return err
			}
			if string(session.EnvironmentID) != env.ID {
				return errOtherConnectorsCode
			}
			connector, secret = connector.BeginRotation(session.ID, resumeKey, now)
			tx.Put(redeemed, connector, rotationAudit(connector, "connector.rotation_started", now))
		}
		rotated = Rotated{Connector: connector.View(env, now), Rotation: PendingRotation{connector.Rotation.ID, connector.Rotation.ExpiresAt}, Secret: secret}
		return nil
	})
	return rotated, err
}

// stillAuthenticated reads a caller's connector again. Whatever ends a secret
// writes the environment, so a commit that rests on that cannot outlive the secret.
func stillAuthenticated(
	ctx context.Context,
	tx *table.Tx,
	caller environment.Connector,
	now wire.Time,
) (environment.Environment, environment.Connector, error) {
	env, _, err := environment.Records.Find(ctx, tx, caller.EnvironmentID)
	if err != nil {
		return env, caller, err
	}
	connector, _, err := environment.Connectors.Find(ctx, tx, caller.ID)
	if err == nil && (env.ConnectorID != caller.ID || connector.Revoked() || !connector.Accepts(caller.PresentedHash, now)) {
		err = errBadConnector
	}
	return env, connector, err
}

// honourTicket refuses a ticket whose secret has since died, and completes the rotation of one whose secret is pending.
func (f *Feature) honourTicket(
	ctx context.Context,
	tx *table.Tx,
	env environment.Environment,
	ticket environment.Ticket,
	now wire.Time,
) (environment.Ticket, error) {
	connector, _, err := environment.Connectors.Find(ctx, tx, ticket.ConnectorID)
	if err != nil {
		return environment.Ticket{}, err
	}
	if !connector.Accepts(ticket.CredentialHash, now) {
		return ticket, core.ErrBadTicket
	}
	tx.Guard(connector.Key())
	if ticket.CredentialHash != connector.SecretHash {
		oldLink := env.Link.ConnectionID
		connector, env = connector.CompleteRotation(env, now)
		tx.Put(connector, rotationAudit(connector, "connector.rotation_completed", now))
		tx.After(func(ctx context.Context) { f.ShutDown(ctx, oldLink, protocol.ReasonSuperseded) })
	}
	// A ticket of the new secret, got before the switch, must not be fenced off with the old sockets.
	if ticket.Generation < env.FirstGeneration {
		env.LastGeneration++
		ticket.Generation = env.LastGeneration
		tx.Put(env)
	}
	return ticket, nil
}

func rotationAudit(connector environment.Connector, action string, now wire.Time) audit.Row {
	by := audit.Actor{UserID: connector.UserID, Type: audit.Connector, ID: wire.String(connector.ID)}
	return audit.New(by, action, connector.ID, map[string]any{"rotationId": connector.Rotation.ID}, now)
}
