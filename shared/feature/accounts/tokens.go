package accounts

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/notify"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// ReadUser reads an account.
func ReadUser(ctx context.Context, from table.Reader, id string) (account.User, error) {
	return table.Read[account.User](ctx, from, account.UserKey(id))
}

// IssuedToken is a new token with its secret, which is shown only this once.
type IssuedToken struct {
	Token  account.Token `json:"token"`
	Secret string        `json:"secret"`
}

// CreateToken issues an API token for the actor's account.
func (f *Feature) CreateToken(ctx context.Context, by audit.Actor, label string, scopes account.Scopes) (IssuedToken, error) {
	now := f.Now()
	token := account.NewToken(by.UserID, label, scopes, now)
	secret := ident.Secret()
	issued := IssuedToken{Token: token, Secret: secret}
	records := append(tokenRecords(token, ident.Hash(secret)), audit.New(by, "token.created", token.ID, map[string]any{"scopes": scopes}, now))
	err := core.CreateOnce(ctx, f.Core, by, &issued, core.PutNew(ctx, records...))
	return issued, err
}

// tokenRecords is a new token, the way to it from its secret, and its place in its owner's list.
func tokenRecords(token account.Token, secretHash string) []table.Record {
	secret := account.TokenSecret{Hash: secretHash, TokenID: token.ID}
	return []table.Record{
		token,
		secret,
		owned.StrayOf(token.UserID, "", secret),
		account.Tokens.Entry(token.UserID, ident.Ordered(token.CreatedAt.Time), token.ID),
	}
}

// Tokens lists an account's tokens.
func (f *Feature) Tokens(ctx context.Context, userID string, page core.PageRequest) (core.Page[account.Token], error) {
	return core.ListOwned(ctx, f.Table, account.Tokens, userID, page, func(t account.Token) (account.Token, error) { return t, nil })
}

// RevokeToken kills a token, the holds that it raised, and what its browser had been given. A repeat changes nothing.
func (f *Feature) RevokeToken(ctx context.Context, by audit.Actor, id string) (token account.Token, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		token, err = account.Tokens.Owned(ctx, tx, by.UserID, id)
		signsOut := token.Kind == account.Session && string(by.ID) == id
		if err != nil || token.Disowned() || (token.SignedOut && signsOut) {
			return err
		}
		token.SignedOut = signsOut
		if token.RevokedAt.IsZero() {
			token.RevokedAt = now
		}
		tx.Put(token, audit.New(by, "token.revoked", id, nil, now))
		f.CleanUpAfter(tx, work.NewCleanup(work.AfterCredential, by.UserID, id, now))

		return notify.EndPushesOf(ctx, tx, token, now)
	})
	return token, err
}

// AuditLog lists an account's audit log.
func (f *Feature) AuditLog(ctx context.Context, userID string, page core.PageRequest) (core.Page[audit.Entry], error) {
	return core.List(ctx, f.Table, table.Query{Partition: audit.Partition(userID)}, page, func(row audit.Row) (*audit.Entry, error) {
		return &row.Entry, nil
	})
}

func (f *Feature) notifyOfToken(ctx context.Context, tx *table.Tx, change table.Change[account.Token], now wire.Time) error {
	if change.Existed {
		return nil
	}
	token := change.After
	if expected, err := f.comesWithAccount(ctx, token); expected || err != nil {
		return err
	}
	return f.notify.RaiseNewCredential(ctx, tx, token.UserID, token.ID, now)
}
