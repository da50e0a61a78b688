package account

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/wire"
)

func devTokensOpen(call *api.Call) bool {
	return bool(call.App.Settings.EnableDevTokens) && call.Peer.Local
}

type devTokenRequest struct {
	UserID     wire.String `json:"userId,omitempty" doc:"The account's local name; user_dev by default. The account's id is the gateway's own."`
	Email      wire.String `json:"email,omitempty"`
	TokenLabel wire.String `json:"tokenLabel,omitempty"`
}

type devTokenReply struct {
	User     account.User         `json:"user"`
	APIToken accounts.IssuedToken `json:"apiToken"`
}

func createDevToken(ctx context.Context, call *api.Call, in devTokenRequest) (out devTokenReply, err error) {
	if !devTokensOpen(call) {
		return out, fault.New(fault.Forbidden, "dev_tokens_disabled",
			"Development tokens need ENABLE_DEV_TOKENS=1 and a direct call from the gateway's machine. Use agentctl token create instead.")
	}
	label := in.TokenLabel.Or("Development token")
	if err := wire.Limit("tokenLabel", label, wire.MaxLabel); err != nil {
		return out, err
	}
	if err := wire.Limit("email", string(in.Email), wire.MaxID); err != nil {
		return out, err
	}
	if out.User, err = call.App.Accounts.LocalUser(ctx, in.UserID.Or(account.DefaultSubject), string(in.Email)); err != nil {
		return out, err
	}
	out.APIToken, err = call.App.Accounts.CreateToken(ctx, audit.Gateway(out.User.ID), label, account.AllScopes())
	return out, err
}

func createToken(ctx context.Context, call *api.Call, in accounts.TokenRequest) (accounts.IssuedToken, error) {
	return call.App.Accounts.IssueToken(ctx, call.Caller.Actor, in)
}

type tokenList struct {
	Tokens     []account.Token `json:"tokens"`
	NextCursor wire.String     `json:"nextCursor"`
}

func listTokens(ctx context.Context, call *api.Call, _ api.NoBody) (tokenList, error) {
	page, err := call.App.Accounts.Tokens(ctx, call.Caller.UserID, call.Page)
	return tokenList{page.Items, page.NextCursor}, err
}

type tokenReply struct {
	Token account.Token `json:"token"`
}

func revokeToken(ctx context.Context, call *api.Call, _ api.NoBody) (tokenReply, error) {
	token, err := call.App.Accounts.RevokeToken(ctx, call.Caller.Actor, call.Param("tokenId"))
	return tokenReply{token}, err
}

func operateTokens(ctx context.Context, call *api.Call, in accounts.TokenOperation) (accounts.TokenOutcome, error) {
	return call.App.Accounts.OperateTokens(ctx, in)
}
