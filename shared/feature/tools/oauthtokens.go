package tools

import (
	"context"
	"errors"
	"time"

	"agentcontroller/shared/clients/oauth"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// leaseLook is how often a waiter looks whether a lease has lapsed.
const leaseLook = 500 * time.Millisecond

var (
	errNotSignedIn = &protocol.ToolError{Code: protocol.ToolSignIn, Message: "Nobody has signed in to it yet."}
	errSignedOut   = &protocol.ToolError{Code: protocol.ToolSignIn, Message: "Its sign-in has ended. Sign in again."}
)

// takeTurn commits try until it is ready, waiting in between for the holder of a lease at key.
func (f *Feature) takeTurn(ctx context.Context, key table.Key, try func(*table.Tx, wire.Time) (ready bool, err error)) error {
	for deadline := time.Now().Add(listWithin); ctx.Err() == nil && time.Now().Before(deadline); {
		var ready bool
		var seen table.Item
		err := f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
			ready, err = try(tx, now)
			if !ready && err == nil {
				seen, err = tx.Get(ctx, key)
			}
			return err
		})
		if ready || err != nil {
			return err
		}
		waiting, cancel := context.WithTimeout(ctx, leaseLook)
		_ = f.Table.Wait(waiting, key, seen.Version) // the next read reports a broken table
		cancel()
	}
	return &protocol.ToolError{Code: protocol.ToolTimeout, Message: "Its sign-in was not renewed in time."}
}

// readTokens gives nothing for another Identity's.
func (f *Feature) readTokens(ctx context.Context, from table.Reader, c tool.Connection) (tokens tool.Tokens, in signIn, err error) {
	tokens, _, err = table.Find[tool.Tokens](ctx, from, c.Issue().Key())
	if err != nil || tokens.Issue != c.Issue() {
		return tool.Tokens{}, in, err
	}
	err = f.OpenJSON(ctx, tokens.Sealed, signInPurpose(c.ID), &in)
	return tokens, in, err
}

func (f *Feature) sealTokens(ctx context.Context, connectionID string, in signIn, given oauth.Tokens) (string, error) {
	in.Verifier = ""
	in.Access = given.Access
	in.Refresh = given.Refresh
	return f.SealJSON(ctx, in, signInPurpose(connectionID))
}

// putTokens stores the connection too, with the scopes that it was given.
func (f *Feature) putTokens(ctx context.Context, tx *table.Tx, c tool.Connection, tokens tool.Tokens, in signIn, given oauth.Tokens, now wire.Time) error {
	sealed, err := f.sealTokens(ctx, c.ID, in, given)
	tokens.Issue = c.Issue()
	tokens.Replace(sealed, given.Life, now)
	if given.Scopes != nil {
		c.Scopes = given.Scopes[:min(len(given.Scopes), maxScopes)]
	}
	tx.Put(c, tokens)
	return err
}

// accessToken returns one that is not the rejected one, renewing it if need be.
func (f *Feature) accessToken(ctx context.Context, c tool.Connection, rejected string) (string, error) {
	var tokens tool.Tokens
	var in signIn
	var usable bool
	holder := ident.Secret()
	err := f.takeTurn(ctx, c.Issue().Key(), func(tx *table.Tx, now wire.Time) (_ bool, err error) {
		tokens, in, err = f.readTokens(ctx, tx, c)
		usable = in.Access != rejected && !tokens.ExpiresAt.Reached(now)
		switch {
		case err != nil:
			return false, err
		case in.Access == "":
			return false, errNotSignedIn
		case tokens.Dead, !usable && in.Refresh == "":
			return false, errSignedOut
		case usable && (!tokens.RenewAt.Reached(now) || in.Refresh == ""):
			return true, nil
		case tokens.Lease.Take(holder, now):
			tx.Put(tokens)
			return true, nil
		}
		return usable, nil
	})
	if err != nil || tokens.Lease.Holder != holder {
		return in.Access, err
	}
	renewed, err := f.renewTokens(ctx, c, tokens, in)
	if err != nil && usable && !errors.Is(err, errSignedOut) {
		return in.Access, nil
	}
	return renewed, err
}

// renewTokens outlives its caller's patience, since the old refresh token may be spent by then.
func (f *Feature) renewTokens(ctx context.Context, asked tool.Connection, held tool.Tokens, in signIn) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tool.TokenRequestWithin+recordWithin)
	defer cancel()
	asking, stop := context.WithTimeout(ctx, tool.TokenRequestWithin)
	defer stop()
	given, failure := f.oauth().Refresh(asking, in.Authority, in.Client, in.Refresh)
	if problem, _ := serverFault(failure); problem != nil && problem.Code == protocol.ToolSignIn {
		failure = errSignedOut
	}
	current, err := f.changeIfSame(ctx, asked, func(tx *table.Tx, c *tool.Connection, now wire.Time) error {
		tokens, _, err := table.Find[tool.Tokens](ctx, tx, held.Key())
		switch {
		case err != nil || tokens.Serial != held.Serial:
		case failure == nil: // even after the lease has lapsed, since whoever came next had only the spent token
			return f.putTokens(ctx, tx, *c, tokens, in, given, now)
		case tokens.Lease.Holder == held.Lease.Holder:
			tokens.Lease = tool.Lease{}
			tokens.Dead = errors.Is(failure, errSignedOut)
			tx.Put(tokens)
		}
		return err
	})
	if _, removed := fault.As(err); removed || (err == nil && current.Setup() != asked.Setup()) {
		f.Warn(ctx, "revoke tokens", f.revokeUnwanted(ctx, asked.ID, in, given))
	}
	if err != nil {
		return given.Access, err
	}
	return given.Access, failure
}
