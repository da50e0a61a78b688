package accounts

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// TokenRequest asks for an API token.
type TokenRequest struct {
	Label  wire.String `json:"label,omitempty"`
	Scopes []string    `json:"scopes,omitempty" doc:"At least one of read, send, approve and admin."`
}

// IssueToken checks a request and makes its token.
func (f *Feature) IssueToken(ctx context.Context, by audit.Actor, request TokenRequest) (IssuedToken, error) {
	scopes, err := account.ParseScopes(request.Scopes)
	if err != nil {
		return IssuedToken{}, err
	}
	label := request.Label.Or("API token")
	if err := wire.Limit("label", label, wire.MaxLabel); err != nil {
		return IssuedToken{}, err
	}
	return f.CreateToken(ctx, by, label, scopes)
}

// OperatorRequest names the account on which an operator works.
type OperatorRequest struct {
	User wire.String `json:"user,omitempty" doc:"The account's id, verified address or local name; user_dev by default. With a new token or link, a new local name makes an account."`
}

// operatedAccount makes an account only to give it a credential. Otherwise a mistyped name would read as someone who has none.
func (f *Feature) operatedAccount(ctx context.Context, request OperatorRequest, mayBeNew bool) (account.User, error) {
	name := request.User.Or(account.DefaultSubject)
	if user, found, err := f.FindAccount(ctx, name, account.EmailIssuer); found || err != nil {
		return user, err
	}
	_, known, err := f.FindAccount(ctx, name, account.LocalIssuer)
	if err != nil {
		return account.User{}, err
	}
	if !known && name != account.DefaultSubject && (!mayBeNew || ident.Valid("user", name)) {
		return account.User{}, fault.New(fault.NotFound, "not_found", "No account has this id, verified address or local name.")
	}
	return f.LocalUser(ctx, name, "")
}

// OperatorLink makes a sign-in link.
func (f *Feature) OperatorLink(ctx context.Context, request OperatorRequest, baseURL string) (IssuedLink, error) {
	user, err := f.operatedAccount(ctx, request, true)
	if err != nil {
		return IssuedLink{}, err
	}
	return f.CreateLink(ctx, audit.Operator(user.ID), baseURL)
}

// TokenOperation is an operator's work on an account's tokens.
type TokenOperation struct {
	Action  string      `json:"action" enum:"create,list,revoke"`
	TokenID wire.String `json:"tokenId,omitempty" doc:"revoke"`
	OperatorRequest
	TokenRequest
}

// TokenOutcome holds the tokens that an operation made, listed or revoked.
type TokenOutcome struct {
	Tokens []account.Token `json:"tokens"`
	Secret string          `json:"secret,omitempty" doc:"create"`
}

// OperateTokens carries out an operation, and audits it.
func (f *Feature) OperateTokens(ctx context.Context, operation TokenOperation) (TokenOutcome, error) {
	user, err := f.operatedAccount(ctx, operation.OperatorRequest, operation.Action == "create")
	if err != nil {
		return TokenOutcome{}, err
	}
	by := audit.Operator(user.ID)
	switch operation.Action {
	case "create":
		issued, err := f.IssueToken(ctx, by, operation.TokenRequest)
		return TokenOutcome{Tokens: []account.Token{issued.Token}, Secret: issued.Secret}, err
	case "revoke":
		token, err := f.RevokeToken(ctx, by, string(operation.TokenID))
		return TokenOutcome{Tokens: []account.Token{token}}, err
	case "list":
		if err := f.Audit(ctx, by, "token.listed"); err != nil {
			return TokenOutcome{}, err
		}
		page, err := f.Tokens(ctx, user.ID, core.PageRequest{Limit: core.MaxPageLimit})
		return TokenOutcome{Tokens: page.Items}, err
	default:
		return TokenOutcome{}, fault.Field("action", "must be create, list or revoke")
	}
}

// OperatorID is the account of whoever runs the gateway. It is empty on Lambda.
func (f *Feature) OperatorID(ctx context.Context) (string, error) {
	identity, _, err := table.Find[account.Identity](ctx, f.Table, account.Identity{Issuer: account.LocalIssuer, Subject: account.DefaultSubject}.Key())
	return identity.UserID, err
}
