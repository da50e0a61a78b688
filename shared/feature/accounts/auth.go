package accounts

import (
	"context"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// tokenUseEvery spaces the writes of a token's lastUsedAt.
const tokenUseEvery = 10 * time.Minute

var errBadFactory = fault.New(fault.Unauthenticated, "invalid_factory_token", "This is not the gateway's FACTORY_TOKEN, or it has none.")

var errBadOperator = fault.New(fault.Unauthenticated, "invalid_operator_key", "This is not the operator key of this gateway's data folder.")

// AuthenticateToken finds the owner behind an API token or a session.
func (f *Feature) AuthenticateToken(ctx context.Context, secret string) (core.Caller, error) {
	token, found, err := tokenOfSecret(ctx, f.Table, secret)
	if err != nil {
		return core.Caller{}, err
	}
	if !found || !token.Live(f.Now()) {
		return core.Caller{}, core.ErrBadToken
	}
	return f.callerOf(ctx, token), nil
}

func (f *Feature) callerOf(ctx context.Context, token account.Token) core.Caller {
	if f.Now().Since(token.LastUsedAt) >= tokenUseEvery {
		core.Touch(ctx, f.Core, token.Key(), (*account.Token).Use)
	}
	return core.Caller{
		Actor:   audit.Actor{UserID: token.UserID, Type: audit.User, ID: wire.String(token.ID)},
		Scopes:  token.Scopes,
		Session: token.Kind == account.Session,
	}
}

func tokenOfSecret(ctx context.Context, from table.Reader, secret string) (account.Token, bool, error) {
	pointer, _, err := table.Find[account.TokenSecret](ctx, from, account.SecretKey(secret))
	if err != nil {
		return account.Token{}, false, err
	}
	return account.Tokens.Find(ctx, from, pointer.TokenID)
}

// AuthenticateOperator checks the key that the server keeps in its data folder.
func (f *Feature) AuthenticateOperator(key string) error {
	if !ident.Matches(key, f.OperatorKeyHash) {
		return errBadOperator
	}
	return nil
}

// AuthenticateFactory checks FACTORY_TOKEN.
func (f *Feature) AuthenticateFactory(token string) error {
	if f.Settings.FactoryToken == "" || !ident.Matches(token, ident.Hash(f.Settings.FactoryToken)) {
		return errBadFactory
	}
	return nil
}
