package connector

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"agentcontroller/connector/agents"
	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
)

// AgentSocket is where the connector that runs on this folder hears agentctl mcp.
func (f Folder) AgentSocket() (string, error) {
	if !f.Running() {
		return "", errors.New("no connector is running on " + string(f))
	}
	runtime, err := f.Runtime()
	if err == nil && runtime.AgentSocket == "" {
		err = errors.New("the connector does not serve agents. Its log says why")
	}
	return runtime.AgentSocket, err
}

// serveAgents opens the agents' socket. Without it the connector still does the rest of its work.
func (x *dispatcher) serveAgents() {
	desk := &agents.Desk{Gateway: x.gateway, Now: x.link.Now, Token: x.agentToken, Records: func() ([]protocol.Record, bool) {
		return x.link.Replica.Records(protocol.KindProject, protocol.KindThread), x.hosts.Ready()
	}}
	desk.Private = []string{string(x.Folder), filepath.Dir(string(cmp.Or(x.ToolsFile, x.Folder.ToolsFile())))}
	listener, err := x.listen(agents.SocketName)
	if err != nil {
		x.Log.Warn("Agents cannot reach their tools.", "error", err)
		return
	}
	x.status.runtime.AgentSocket = listener.Addr().String()
	x.running.Go(func() { desk.Serve(x.life, listener) })
}

// agentToken reads the secret afresh, since it may have been rotated.
func (x *dispatcher) agentToken(ctx context.Context, threadID string) (token link.AgentToken, err error) {
	state, err := x.Folder.Load()
	if err != nil {
		return token, err
	}
	err = state.WithWorkingSecret(ctx, func(client link.Client, ctx context.Context) (err error) {
		token, err = client.AgentToken(ctx, threadID)
		return err
	})
	return token, err
}
