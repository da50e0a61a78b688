package app

import (
	"context"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var tokens = kind[account.Token]{prefix: "tok", noun: "token", key: account.TokenKey}

func readUser(ctx context.Context, from table.Reader, id string) (account.User, error) {
	return table.Read[account.User](ctx, from, account.UserKey(id))
}

// IssuedToken is a new token with its secret, which is shown only this once.
type IssuedToken struct {
	Token  account.Token `json:"token"`
	Secret string        `json:"secret"`
}

// CreateToken issues an API token for the actor's account.
func (a *App) CreateToken(ctx context.Context, by audit.Actor, label string, scopes account.Scopes) (IssuedToken, error) {
	now := a.Now()
	token := account.NewToken(by.UserID, label, scopes, now)
	secret := ident.Secret()
	issued := IssuedToken{Token: token, Secret: secret}
	records := append(tokenRecords(token, ident.Hash(secret)), audit.New(by, "token.created", token.ID, map[string]any{"scopes": scopes}, now))
	err := createOnce(ctx, a, by, &issued, putNew(ctx, records...))
	return issued, err
}

// tokenRecords is a new token, the way to it from its secret, and its place in its owner's list.
func tokenRecords(token account.Token, secretHash string) []table.Record {
	secret := account.TokenSecret{Hash: secretHash, TokenID: token.ID}
	return []table.Record{token, secret, strayOf(token.UserID, "", secret), tokens.entry(token.UserID, ident.Ordered(token.CreatedAt.Time), token.ID)}
}

// create stores records that have fresh random keys.
func (a *App) create(ctx context.Context, records ...table.Record) error {
	return a.update(ctx, putNew(ctx, records...))
}

func putNew(ctx context.Context, records ...table.Record) func(*table.Tx, wire.Time) error {
	return func(tx *table.Tx, _ wire.Time) error {
		// The first record exists only if an earlier attempt landed after all.
		_, landed, err := table.Find[struct{}](ctx, tx, records[0].Key())
		if !landed {
			tx.Put(records...)
		}
		return err
	}
}

// Tokens lists an account's tokens.
func (a *App) Tokens(ctx context.Context, userID string, page PageRequest) (Page[account.Token], error) {
	return listOwned(ctx, a, tokens, userID, page, func(t account.Token) (account.Token, error) { return t, nil })
}

// RevokeToken kills a token, the holds that it raised, and what its browser had been given. A repeat changes nothing.
func (a *App) RevokeToken(ctx context.Context, by audit.Actor, id string) (token account.Token, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		token, err = tokens.owned(ctx, tx, by.UserID, id)
		signsOut := token.Kind == account.Session && string(by.ID) == id
		if err != nil || token.Disowned() || (token.SignedOut && signsOut) {
			return err
		}
		token.SignedOut = signsOut
		if token.RevokedAt.IsZero() {
			token.RevokedAt = now
		}
		tx.Put(token, audit.New(by, "token.revoked", id, nil, now))
		a.cleanUpAfter(tx, work.NewCleanup(work.AfterCredential, by.UserID, id, now))
		if err := a.revokeDeviceOf(ctx, tx, by, token, now); err != nil {
			return err
		}
		return endPushesOf(ctx, tx, token, now)
	})
	return token, err
}

// Record adds an entry to the audit log for an action that changes nothing else.
func (a *App) Record(ctx context.Context, by audit.Actor, action string) error {
	return a.create(ctx, audit.New(by, action, by.UserID, nil, a.Now()))
}

// Audit lists an account's audit log.
func (a *App) Audit(ctx context.Context, userID string, page PageRequest) (Page[audit.Entry], error) {
	return list(ctx, a, table.Query{Partition: audit.Partition(userID)}, page, func(row audit.Row) (*audit.Entry, error) {
		return &row.Entry, nil
	})
}
