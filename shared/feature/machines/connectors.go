package machines

import (
	"cmp"
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

// unnamedMachine is the label where neither the code nor the connector gave one.
const unnamedMachine = "Machine"

// Invite starts a connect session and returns its code. With an environment's
// id, the machine that redeems it replaces that environment's connector.
// With no label, the environment gets the one that its connector enrols with.
func (f *Feature) Invite(ctx context.Context, by audit.Actor, label, accessMode, environmentID string) (environment.ConnectSession, string, error) {
	if environmentID != "" {
		existing, err := f.Owned(ctx, by.UserID, environmentID)
		if err != nil {
			return environment.ConnectSession{}, "", err
		}
		label = cmp.Or(label, existing.Label)
	} else if err := f.checkRoom(ctx, by.UserID); err != nil {
		return environment.ConnectSession{}, "", err
	}
	now := f.Now()
	session := environment.NewConnectSession(by.UserID, label, accessMode, environmentID, now)
	return f.createSession(ctx, by, session, nil)
}

func (f *Feature) createSession(
	ctx context.Context,
	by audit.Actor,
	session environment.ConnectSession,
	metadata map[string]any,
) (environment.ConnectSession, string, error) {
	pointer, code := session.NewCode()
	issued := core.WithSecret[environment.ConnectSession]{Made: session, Secret: code}
	err := core.CreateOnce(
		ctx,
		f.Core,
		by,
		&issued,
		core.PutNew(ctx, session, pointer, owned.StrayOf(by.UserID, "connectSession", session), owned.StrayOf(by.UserID, "", pointer),
			audit.New(by, "connect_session.created", session.ID, metadata, session.CreatedAt)),
	)
	return issued.Made, issued.Secret, err
}

// ConnectSession reads a session, and its environment once it is completed.
func (f *Feature) ConnectSession(ctx context.Context, userID, id string) (environment.ConnectSession, *environment.View, error) {
	session, err := environment.Sessions.Owned(ctx, f.Table, userID, id)
	if err != nil || session.CompletedAt.IsZero() {
		return session.At(f.Now()), nil, err
	}
	env, err := environment.Records.EvenArchived(ctx, f.Table, userID, string(session.EnvironmentID))
	return session, new(env.View(f.Now())), err
}

// Enrolment is a new connector with its secret, which is not kept.
type Enrolment struct {
	Session     environment.ConnectSession `json:"session"`
	Environment environment.View           `json:"environment"`
	Connector   environment.ConnectorView  `json:"connector"`
	Secret      string                     `json:"secret"`
}

// Enrol spends a connect code. An environment never has two live connectors.
// A repeat with the same resume key gets the same answer.
func (f *Feature) Enrol(ctx context.Context, code, resumeKey, label string, about protocol.Hello) (enrolment Enrolment, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		session, err := sessionOfCode(ctx, tx, code)
		if err != nil {
			return err
		}
		if !session.CompletedAt.IsZero() {
			enrolment, err = repeatEnrolment(ctx, tx, session, resumeKey, now)
			return err
		}
		session.Label = cmp.Or(session.Label, label, unnamedMachine)
		env, err := f.environmentToEnrol(ctx, tx, session, now)
		if err != nil {
			return err
		}
		if session, err = session.Redeem(environment.PurposeEnrolment, env.ID, now); err != nil {
			return err
		}
		connector, _ := environment.NewConnector(env, cmp.Or(label, env.Label+" connector"), about, now)
		connector, secret := connector.Enrol(session.ID, resumeKey)
		by := audit.Actor{UserID: env.UserID, Type: audit.Connector, ID: wire.String(connector.ID)}
		if err := f.RetireConnector(ctx, tx, by, env, "superseded_by_reenrollment", now); err != nil {
			return err
		}
		env = env.Assign(connector.ID, now)
		tx.Put(session, env, connector, environment.Connectors.Entry(env.UserID, ident.Ordered(now.Time), connector.ID),
			audit.New(by, "environment.upserted", env.ID, nil, now),
			audit.New(by, "connector.enrolled", connector.ID, map[string]any{"environmentId": env.ID}, now))
		enrolment = Enrolment{Session: session, Environment: env.View(now), Connector: connector.View(env, now), Secret: secret}
		return nil
	})
	return enrolment, err
}

func repeatEnrolment(ctx context.Context, from table.Reader, session environment.ConnectSession, resumeKey string, now wire.Time) (Enrolment, error) {
	env, _, err := environment.Records.Find(ctx, from, string(session.EnvironmentID))
	if err != nil {
		return Enrolment{}, err
	}
	connector, _, err := environment.Connectors.Find(ctx, from, env.ConnectorID)
	if err != nil {
		return Enrolment{}, err
	}
	secret, same := connector.RepeatEnrolment(session.ID, resumeKey, now)
	if !same {
		return Enrolment{}, environment.ErrUnknownCode
	}
	return Enrolment{Session: session, Environment: env.View(now), Connector: connector.View(env, now), Secret: secret}, nil
}

func sessionOfCode(ctx context.Context, from table.Reader, code string) (environment.ConnectSession, error) {
	pointer, _, err := table.Find[environment.ConnectCode](ctx, from, environment.CodeKey(code))
	if err != nil {
		return environment.ConnectSession{}, err
	}
	session, found, err := environment.Sessions.Find(ctx, from, pointer.SessionID)
	if err != nil {
		return environment.ConnectSession{}, err
	}
	if !found {
		return session, environment.ErrUnknownCode
	}
	return session, nil
}

func (f *Feature) environmentToEnrol(ctx context.Context, tx *table.Tx, session environment.ConnectSession, now wire.Time) (environment.Environment, error) {
	if session.EnvironmentID == "" {
		env := environment.New(session.UserID, session.Label, now)
		tx.Put(environment.Records.Entry(env.UserID, ident.Ordered(now.Time), env.ID))
		return env, nil
	}
	env, err := environment.Records.Owned(ctx, tx, session.UserID, string(session.EnvironmentID))
	env.Label = session.Label
	return env, err
}

// RetireConnector revokes env's connector, if it has one. The caller then reassigns env.
func (f *Feature) RetireConnector(ctx context.Context, tx *table.Tx, by audit.Actor, env environment.Environment, reason string, now wire.Time) error {
	connector, found, err := environment.Connectors.Find(ctx, tx, env.ConnectorID)
	if !found {
		return err
	}
	tx.Put(connector.Revoke(env, reason, now), audit.New(by, "connector.revoked", connector.ID, map[string]any{"reason": reason}, now))
	tx.After(func(ctx context.Context) { f.ShutDown(ctx, env.Link.ConnectionID, protocol.ReasonRevoked) })
	f.CleanUpAfter(tx, work.NewCleanup(work.AfterConnector, env.UserID, env.ID, now))
	return nil
}

// RevokeConnector kills a connector's credential and its socket. A repeat changes nothing.
func (f *Feature) RevokeConnector(ctx context.Context, by audit.Actor, id string) (view environment.ConnectorView, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		connector, err := environment.Connectors.Owned(ctx, tx, by.UserID, id)
		if err != nil {
			return err
		}
		env, err := environment.Records.EvenArchived(ctx, tx, by.UserID, connector.EnvironmentID)
		view = connector.View(env, now)
		if err != nil || connector.Revoked() {
			return err
		}
		reason := "revoked_by_" + by.Type
		view = connector.Revoke(env, reason, now).View(environment.Environment{}, now)
		tx.Put(env.Assign("", now))
		return f.RetireConnector(ctx, tx, by, env, reason, now)
	})
	return view, err
}

// Connectors lists an account's connectors.
func (f *Feature) Connectors(ctx context.Context, userID string, page core.PageRequest) (core.Page[environment.ConnectorView], error) {
	return core.ListOwned(ctx, f.Table, environment.Connectors, userID, page, func(c environment.Connector) (environment.ConnectorView, error) {
		env, _, err := f.Find(ctx, c.EnvironmentID)
		return c.View(env, f.Now()), err
	})
}

// HasConnector reports whether an account has this connector, and has not revoked it.
func (f *Feature) HasConnector(ctx context.Context, userID, id string) (bool, error) {
	if id == "" {
		return false, nil
	}
	connector, found, err := environment.Connectors.Find(ctx, f.Table, id)
	return found && connector.UserID == userID && connector.RevokedAt.IsZero(), err
}

// Ticket issues a one-use ticket for the connector's next socket.
func (f *Feature) Ticket(ctx context.Context, connector environment.Connector) (ticket environment.Ticket, secret string, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, _, err := stillAuthenticated(ctx, tx, connector, now)
		if err != nil {
			return err
		}
		env, ticket, secret = env.NewTicket(connector.PresentedHash, now)
		tx.Put(env, ticket, owned.StrayOf(env.UserID, "", ticket))
		return nil
	})
	return ticket, secret, err
}

var errBadConnector = fault.New(fault.Unauthenticated, "invalid_connector_credential", "This connector's credential is wrong, or has been revoked.")

// AuthenticateConnector checks a connector's credential. Only revoking itself
// accepts a revoked one, so that it can be retried.
func (f *Feature) AuthenticateConnector(ctx context.Context, id, secret string, evenRevoked bool) (core.Caller, error) {
	found, exists, err := environment.Connectors.Find(ctx, f.Table, id)
	if err != nil {
		return core.Caller{}, err
	}
	found.PresentedHash = ident.Hash(secret)
	if !found.Accepts(found.PresentedHash, f.Now()) || !exists || (found.Revoked() && !evenRevoked) {
		return core.Caller{}, errBadConnector
	}
	return core.Caller{Actor: audit.Actor{UserID: found.UserID, Type: audit.Connector, ID: wire.String(id)}, Connector: &found}, nil
}

func (f *Feature) dismissConnector(ctx context.Context, item table.Item) error {
	return table.WithRow(item, func(c environment.Connector) error {
		env, _, err := f.Find(ctx, c.EnvironmentID)
		if env.ConnectorID == c.ID {
			f.ShutDown(ctx, env.Link.ConnectionID, protocol.ReasonRevoked)
		}
		return err
	})
}

// OfConnector is a connector's rows, if there is one.
func OfConnector(id string) []core.Holding {
	if id == "" {
		return nil
	}
	return append(core.RateCounters(id, ratelimit.ConnectorWrite), core.Only("", environment.ConnectorKey(id)))
}
