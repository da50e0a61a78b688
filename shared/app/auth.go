package app

import (
	"context"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// tokenUseEvery spaces the writes of a token's lastUsedAt.
const tokenUseEvery = 10 * time.Minute

var (
	errBadToken     = fault.New(fault.Unauthenticated, "invalid_token", "This token is not valid, has lapsed, or has been revoked.")
	errBadConnector = fault.New(fault.Unauthenticated, "invalid_connector_credential", "This connector's credential is wrong, or has been revoked.")
	errBadFactory   = fault.New(fault.Unauthenticated, "invalid_factory_token", "This is not the gateway's FACTORY_TOKEN, or it has none.")
	errBadOperator  = fault.New(fault.Unauthenticated, "invalid_operator_key", "This is not the operator key of this gateway's data folder.")
)

// Caller is an authenticated owner, device or connector.
type Caller struct {
	audit.Actor
	// Scopes is set for an owner, and one of Device and Connector otherwise.
	Scopes    account.Scopes
	Session   bool
	Device    *device.Device
	Connector *environment.Connector
	Network   policy.Network
	// Place is set for an agent.
	Place tool.Place

	// What a device presented, and to which kind of route, for changeSelf.
	deviceSecret string
	admits       device.Standing
	// deviceItem is set for a heartbeat, which rewrites it.
	deviceItem table.Item
}

// AuthenticateToken finds the owner behind an API token or a session.
func (a *App) AuthenticateToken(ctx context.Context, secret string) (Caller, error) {
	token, found, err := tokenOfSecret(ctx, a.Table, secret)
	if err != nil {
		return Caller{}, err
	}
	if !found || !token.Live(a.Now()) {
		return Caller{}, errBadToken
	}
	return a.callerOf(ctx, token), nil
}

func (a *App) callerOf(ctx context.Context, token account.Token) Caller {
	if a.Now().Since(token.LastUsedAt) >= tokenUseEvery {
		touch(ctx, a, token.Key(), (*account.Token).Use)
	}
	return Caller{Actor: audit.Actor{UserID: token.UserID, Type: audit.User, ID: wire.String(token.ID)}, Scopes: token.Scopes, Session: token.Kind == account.Session}
}

func tokenOfSecret(ctx context.Context, from table.Reader, secret string) (account.Token, bool, error) {
	pointer, _, err := table.Find[account.TokenSecret](ctx, from, account.SecretKey(secret))
	if err != nil {
		return account.Token{}, false, err
	}
	return tokens.find(ctx, from, pointer.TokenID)
}

// AuthenticateDevice checks a device's credential, and counts the call as presence.
// The caller has an account unless admits says otherwise.
func (a *App) AuthenticateDevice(ctx context.Context, id, secret string, admits device.Standing) (Caller, error) {
	caller, err := a.admitDevice(ctx, a.Table, id, secret, admits)
	if err == nil && caller.Device.Silent(a.Now()) {
		touch(ctx, a, caller.Device.Key(), func(d *device.Device, now wire.Time) { d.LastSeenAt = now })
	}
	return caller, err
}

// AuthenticateHeartbeat is AuthenticateDevice for the call that stores presence itself.
func (a *App) AuthenticateHeartbeat(ctx context.Context, id, secret string, admits device.Standing) (Caller, error) {
	reader := lastRead{Reader: a.Table}
	caller, err := a.admitDevice(ctx, &reader, id, secret, admits)
	caller.deviceItem = reader.item
	return caller, err
}

// lastRead keeps the item that it read last.
type lastRead struct {
	table.Reader
	item table.Item
}

func (r *lastRead) Get(ctx context.Context, key table.Key) (_ table.Item, err error) {
	r.item, err = r.Reader.Get(ctx, key)
	return r.item, err
}

func (a *App) admitDevice(ctx context.Context, from table.Reader, id, secret string, admits device.Standing) (Caller, error) {
	found, _, err := devices.find(ctx, from, id)
	if err != nil {
		return Caller{}, err
	}
	if err := found.Admit(secret, admits, a.Now()); err != nil {
		return Caller{}, err
	}
	return Caller{Actor: audit.Actor{UserID: found.UserID, Type: audit.Device, ID: wire.String(id)}, Device: &found, deviceSecret: secret, admits: admits}, nil
}

// AuthenticateConnector checks a connector's credential. Only revoking itself
// accepts a revoked one, so that it can be retried.
func (a *App) AuthenticateConnector(ctx context.Context, id, secret string, evenRevoked bool) (Caller, error) {
	found, exists, err := connectors.find(ctx, a.Table, id)
	if err != nil {
		return Caller{}, err
	}
	found.PresentedHash = ident.Hash(secret)
	if !found.Accepts(found.PresentedHash, a.Now()) || !exists || (found.Revoked() && !evenRevoked) {
		return Caller{}, errBadConnector
	}
	return Caller{Actor: audit.Actor{UserID: found.UserID, Type: audit.Connector, ID: wire.String(id)}, Connector: &found}, nil
}

// AuthenticateOperator checks the key that the server keeps in its data folder.
func (a *App) AuthenticateOperator(key string) error {
	if !ident.Matches(key, a.OperatorKeyHash) {
		return errBadOperator
	}
	return nil
}

// AuthenticateFactory checks FACTORY_TOKEN.
func (a *App) AuthenticateFactory(token string) error {
	if a.Settings.FactoryToken == "" || !ident.Matches(token, ident.Hash(a.Settings.FactoryToken)) {
		return errBadFactory
	}
	return nil
}

// touch stores a sign of use, which is never worth failing a request for.
func touch[T table.Record](ctx context.Context, a *App, key table.Key, mark func(*T, wire.Time)) {
	a.warn(ctx, "record a credential's use", a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		record, found, err := table.Find[T](ctx, tx, key)
		if found {
			mark(&record, now)
			tx.Put(record)
		}
		return err
	}))
}

// current reads an actor's credential again, and reports whether it is still valid.
func (a *App) current(ctx context.Context, from table.Reader, actor audit.Actor) (caller Caller, valid bool, err error) {
	// The gateway's own prompts follow from an owner's verdict, which a later sign-out does not take back.
	caller.Actor = actor
	if actor.Type == audit.System {
		return caller, true, nil
	}
	if actor.Type == audit.Device {
		found, exists, err := devices.find(ctx, from, string(actor.ID))
		caller.Device = &found
		return caller, exists && !found.Revoked() && found.UserID == actor.UserID, err
	}
	token, exists, err := tokens.find(ctx, from, string(actor.ID))
	caller.Scopes = token.Scopes
	return caller, exists && token.Live(a.Now()), err
}

// profile is what the caller may ask for.
func (a *App) profile(ctx context.Context, caller Caller) (policy.Profile, error) {
	id := policy.PowerProfile
	if caller.Device != nil {
		id = caller.Device.Profile
	}
	profile, _, err := a.findProfile(ctx, caller.UserID, id)
	return profile, err
}

// findProfile returns the read-only profile when there is none by that id.
func (a *App) findProfile(ctx context.Context, userID, id string) (policy.Profile, bool, error) {
	profile, builtIn := policy.BuiltIn(id)
	if builtIn {
		return profile, true, nil
	}
	custom, found, err := table.Find[device.CustomProfile](ctx, a.Table, device.ProfileKey(userID, id))
	if found {
		profile = custom.Profile
	}
	return profile, found, err
}

func (a *App) policyContext(ctx context.Context, caller Caller) (policy.Context, error) {
	profile, err := a.profile(ctx, caller)
	if err != nil {
		return policy.Context{}, err
	}
	plan, err := a.plan(ctx, caller.UserID)
	if err != nil {
		return policy.Context{}, err
	}
	context := policy.Context{Profile: profile, Network: caller.Network, AllowedHours: a.Settings.AllowedHours, Now: a.Clock.Now()}
	if plan != nil {
		context.Tier = plan.Tier
	}
	return context, nil
}
