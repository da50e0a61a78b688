package hosting

import (
	"context"
	"slices"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
)

// leaveCredentials lets operator commands and the CLI find this server. An
// agent can run the CLI too, so the CLI's token cannot approve anything.
func (g *Gateway) leaveCredentials(ctx context.Context) error {
	operator := config.Login{Server: g.URL, Token: ident.Secret()}
	g.App.Accounts.OperatorKeyHash = ident.Hash(operator.Token)
	if err := g.despiteFullDisk(publishOperatorLogin(g.DataDir, operator), "the operator's key"); err != nil {
		return err
	}
	user, err := g.App.Accounts.LocalUser(ctx, account.DefaultSubject, "")
	if err != nil {
		return err
	}
	g.Owner = audit.Operator(user.ID)
	scopes := account.CLIScopes()
	saved, _ := config.ReadLogin(config.CLILoginPath()) // without one, the token is refused below
	caller, err := g.App.Accounts.AuthenticateToken(ctx, saved.Token)
	if _, refused := fault.As(err); refused || (err == nil && !slices.Equal(caller.Scopes, scopes)) {
		var issued accounts.IssuedToken
		issued, err = g.App.Accounts.CreateToken(ctx, g.Owner, "Command line on this machine", scopes)
		saved.Token = issued.Secret
	}
	if err != nil {
		return err
	}
	if err := g.followLogin(ctx); err != nil {
		return err
	}
	return config.Login{Server: g.URL, Token: saved.Token}.Save(config.CLILoginPath())
}

// despiteFullDisk lets a gateway start without what it could not store, since it can still answer reads.
func (g *Gateway) despiteFullDisk(err error, what string) error {
	if !g.App.Disk.Note(err) {
		return err
	}
	cli.Note("The disk is full, so the gateway starts without storing %s.", what)
	return nil
}

// followLogin keeps a login to this gateway working when its port has changed. A login to another is left alone.
func (g *Gateway) followLogin(ctx context.Context) error {
	saved, _ := config.ReadLogin(config.UserLoginPath()) // without one, the token is refused below
	if _, err := g.App.Accounts.AuthenticateToken(ctx, saved.Token); err == nil && saved.Server != g.URL && httpapi.ReachOf(saved.Server) == httpapi.Loopback {
		return config.Login{Server: g.URL, Token: saved.Token}.Save(config.UserLoginPath())
	}
	return nil
}
