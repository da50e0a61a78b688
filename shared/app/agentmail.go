package app

import (
	"context"

	"agentcontroller/shared/clients/agentmail"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

type mailProvider struct {
	client agentmail.Client
	inbox  tool.Inbox
}

// openMail makes the connection's inbox if it has none. AgentMail knows a repeat by the connection's id.
func (a *App) openMail(ctx context.Context, c tool.Connection, secret tool.Secret) (toolProvider, error) {
	client := agentmail.Client{HTTP: a.Outbound, URL: secret.URL, Key: secret.APIKey}
	inbox, _, err := table.Find[tool.Inbox](ctx, a.Table, c.Issue().Key())
	if err != nil || inbox.Issue == c.Issue() {
		return mailProvider{client, inbox}, err
	}
	made, err := client.Inbox(ctx, c.ID)
	if err != nil {
		return nil, err
	}
	inbox = tool.Inbox{Issue: c.Issue(), ID: made.ID, Email: made.Email}
	_, err = a.changeIfSame(ctx, c, func(tx *table.Tx, c *tool.Connection, _ wire.Time) error {
		_, _, err := table.Find[tool.Inbox](ctx, tx, inbox.Key())
		tx.Guard(c.Key())
		tx.Put(inbox)
		return err
	})
	return mailProvider{client, inbox}, err
}

func (p mailProvider) list(ctx context.Context) (protocol.ToolList, error) {
	return protocol.ToolList{Tools: agentmail.Tools(), Account: p.inbox.Email}, p.client.Check(ctx, p.inbox.ID)
}

func (p mailProvider) call(ctx context.Context, call tool.Call) (protocol.ToolResult, error) {
	return p.client.Call(ctx, p.inbox.ID, call.Tool, call.Arguments)
}

func (mailProvider) close() {}
