package tools

import (
	"context"

	"agentcontroller/shared/clients/oauth"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// dropIssued deletes what a provider has issued to a connection, and has any tokens revoked.
func (f *Feature) dropIssued(ctx context.Context, tx *table.Tx, key table.Key) error {
	tokens, _, err := table.Find[tool.Tokens](ctx, tx, key)
	if err != nil {
		return err
	}
	tx.Delete(ctx, key)
	return f.revokeLater(ctx, tx, tokens.ConnectionID, tokens.Sealed)
}

// revokeUnwanted is for tokens that arrive after their connection has been edited or removed.
func (f *Feature) revokeUnwanted(ctx context.Context, connectionID string, in signIn, given oauth.Tokens) error {
	if given.Access == "" {
		return nil
	}
	sealed, err := f.sealTokens(ctx, connectionID, in, given)
	if err != nil {
		return err
	}
	return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error { return f.revokeLater(ctx, tx, connectionID, sealed) })
}

func (f *Feature) revokeLater(ctx context.Context, tx *table.Tx, connectionID, sealed string) error {
	if sealed == "" {
		return nil
	}
	revocation := tool.Revocation{ConnectionID: connectionID, Sealed: sealed, CreatedAt: f.Now(), DueAt: f.Now()}
	if _, queued, err := table.Find[tool.Revocation](ctx, tx, revocation.Key()); queued || err != nil {
		return err
	}
	f.PutWork(tx, revocation)
	return nil
}

// revokeTokens makes one attempt. A repeat does no harm.
func (f *Feature) revokeTokens(ctx context.Context, revocation tool.Revocation) error {
	failure := f.askToRevoke(ctx, revocation)
	f.Warn(ctx, "revoke the tokens of "+revocation.ConnectionID, failure)
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		stored, found, err := table.Find[tool.Revocation](ctx, tx, revocation.Key())
		if found && failure != nil && stored.Postpone(now) {
			f.PutWork(tx, stored)
		} else if found {
			tx.Delete(ctx, revocation.Key())
		}
		return err
	})
}

func (f *Feature) askToRevoke(ctx context.Context, revocation tool.Revocation) error {
	ctx, cancel := context.WithTimeout(ctx, listWithin)
	defer cancel()
	var in signIn
	if err := f.OpenJSON(ctx, revocation.Sealed, signInPurpose(revocation.ConnectionID), &in); err != nil {
		return err
	}
	return f.oauth().Revoke(ctx, in.Authority, in.Client, oauth.Tokens{Access: in.Access, Refresh: in.Refresh})
}
