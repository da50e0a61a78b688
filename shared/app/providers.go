package app

import (
	"context"
	"errors"

	"agentcontroller/shared/clients/mcpclient"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
)

// toolProvider is a connection that has been opened for one piece of work.
// What goes wrong at the provider is a *protocol.ToolError. Any other error is the gateway's own.
type toolProvider interface {
	list(ctx context.Context) (protocol.ToolList, error)
	call(ctx context.Context, call tool.Call) (protocol.ToolResult, error)
	close()
}

func (a *App) providerFor(ctx context.Context, c tool.Connection) (toolProvider, error) {
	if c.Kind == tool.Laptop {
		return laptopProvider{a, c}, nil
	}
	secret, err := a.openSecret(ctx, c)
	if err != nil {
		return nil, err
	}
	switch {
	case c.Kind == tool.Channel:
		return a.openMail(ctx, c, secret)
	case c.Auth.Type == tool.AuthOAuth:
		return a.openWithOAuth(ctx, c, secret)
	}
	session, err := mcpclient.Open(ctx, a.Outbound, mcpclient.Server{URL: secret.URL, Header: c.Auth.Header, Credential: secret.APIKey})
	return remoteProvider{session}, err
}

type remoteProvider struct{ session *mcpclient.Session }

func (p remoteProvider) list(ctx context.Context) (protocol.ToolList, error) {
	return p.session.List(ctx)
}

func (p remoteProvider) call(ctx context.Context, call tool.Call) (protocol.ToolResult, error) {
	return p.session.Call(ctx, call.Tool, call.Arguments)
}

func (p remoteProvider) close() { p.session.Close() }

func providerFault(err error) (*protocol.ToolError, bool) {
	return errors.AsType[*protocol.ToolError](err)
}

func (a *App) sealSecret(ctx context.Context, c *tool.Connection, secret tool.Secret) (err error) {
	c.Sealed, err = a.sealJSON(ctx, secret, "connection "+c.ID)
	return err
}

func (a *App) openSecret(ctx context.Context, c tool.Connection) (secret tool.Secret, err error) {
	err = a.openJSON(ctx, c.Sealed, "connection "+c.ID, &secret)
	return secret, err
}
