package tools

import (
	"context"

	"agentcontroller/shared/clients/agentmail"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

type mailServer struct {
	client agentmail.Client
	inbox  tool.Inbox
}

// openMail makes the connection's inbox if it has none. AgentMail knows a repeat by the connection's id.
func (f *Feature) openMail(ctx context.Context, c tool.Connection, secret tool.Secret) (toolServer, error) {
	client := agentmail.Client{HTTP: f.Outbound, URL: secret.URL, Key: secret.APIKey}
	inbox, _, err := table.Find[tool.Inbox](ctx, f.Table, c.Issue().Key())
	if err != nil || inbox.Issue == c.Issue() {
		return mailServer{client, inbox}, err
	}
	made, err := client.Inbox(ctx, c.ID)
	if err != nil {
		return nil, err
	}
	inbox = tool.Inbox{Issue: c.Issue(), ID: made.ID, Email: made.Email}
	_, err = f.changeIfSame(ctx, c, func(tx *table.Tx, c *tool.Connection, _ wire.Time) error {
		_, _, err := table.Find[tool.Inbox](ctx, tx, inbox.Key())
		tx.Guard(c.Key())
		tx.Put(inbox)
		return err
	})
	return mailServer{client, inbox}, err
}

func (p mailServer) list(ctx context.Context) (protocol.ToolList, error) {
	return protocol.ToolList{Tools: agentmail.Tools(), Account: p.inbox.Email}, p.client.Check(ctx, p.inbox.ID)
}

func (p mailServer) call(ctx context.Context, call tool.Call) (protocol.ToolResult, error) {
	return p.client.Call(ctx, p.inbox.ID, call.Tool, call.Arguments)
}

func (mailServer) close() {}
