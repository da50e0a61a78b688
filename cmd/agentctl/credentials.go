package main

import (
	"context"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
)

// leaveCredentials lets operator commands and the CLI find this server. An
// agent can run the CLI too, so the CLI's token cannot approve anything.
func (h *host) leaveCredentials(ctx context.Context) error {
	operator := login{Server: h.url, Token: ident.Secret()}
	h.gateway.Accounts.OperatorKeyHash = ident.Hash(operator.Token)
	if err := h.despiteFullDisk(publishOperatorLogin(h.dataDir, operator), "the operator's key"); err != nil {
		return err
	}
	user, err := h.gateway.Accounts.LocalUser(ctx, account.DefaultSubject, "")
	if err != nil {
		return err
	}
	h.owner = audit.Operator(user.ID)
	scopes := account.CLIScopes()
	cli, _ := readLogin(cliLoginPath()) // without one, the token is refused below
	caller, err := h.gateway.Accounts.AuthenticateToken(ctx, cli.Token)
	if _, refused := fault.As(err); refused || (err == nil && !slices.Equal(caller.Scopes, scopes)) {
		var issued accounts.IssuedToken
		issued, err = h.gateway.Accounts.CreateToken(ctx, h.owner, "Command line on this machine", scopes)
		cli.Token = issued.Secret
	}
	if err != nil {
		return err
	}
	if err := h.followLogin(ctx); err != nil {
		return err
	}
	return login{Server: h.url, Token: cli.Token}.save(cliLoginPath())
}

// despiteFullDisk lets a gateway start without what it could not store, since it can still answer reads.
func (h *host) despiteFullDisk(err error, what string) error {
	if !h.gateway.Disk.Note(err) {
		return err
	}
	note("The disk is full, so the gateway starts without storing %s.", what)
	return nil
}

// followLogin keeps a login to this gateway working when its port has changed. A login to another is left alone.
func (h *host) followLogin(ctx context.Context) error {
	saved, _ := readLogin(userLoginPath()) // without one, the token is refused below
	if _, err := h.gateway.Accounts.AuthenticateToken(ctx, saved.Token); err == nil && saved.Server != h.url && httpapi.ReachOf(saved.Server) == httpapi.Loopback {
		return login{Server: h.url, Token: saved.Token}.save(userLoginPath())
	}
	return nil
}
