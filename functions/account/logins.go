package account

import (
	"context"

	"agentcontroller/shared/feature/accounts"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

func startLogin(ctx context.Context, call *api.Call, in accounts.LoginRequest) (accounts.StartedLogin, error) {
	// The route takes no credential, but its reply holds one.
	if err := call.CheckTLS(); err != nil {
		return accounts.StartedLogin{}, err
	}
	return call.App.Accounts.StartLogin(ctx, in, call.Peer.Addr.String(), call.BaseURL())
}

type loginReply struct {
	Login account.LoginView `json:"login"`
}

func getLogin(ctx context.Context, call *api.Call, _ api.NoBody) (loginReply, error) {
	login, err := call.App.Accounts.Login(ctx, call.Caller.UserID, call.Param("userCode"))
	return loginReply{login}, err
}

func decideLogin(verdict account.LoginStatus) api.Handler {
	return api.Handle(func(ctx context.Context, call *api.Call, _ api.NoBody) (loginReply, error) {
		login, err := call.App.Accounts.DecideLogin(ctx, call.Caller.Actor, call.Param("userCode"), verdict)
		return loginReply{login}, err
	})
}

func pollLogin(ctx context.Context, call *api.Call, in accounts.SecretRequest) (loginReply, error) {
	login, err := call.App.Accounts.PollLogin(ctx, call.Param("userCode"), in)
	return loginReply{login}, err
}

func surrenderToken(ctx context.Context, call *api.Call, in accounts.SecretRequest) (tokenReply, error) {
	token, err := call.App.Accounts.SurrenderToken(ctx, in)
	return tokenReply{token}, err
}
