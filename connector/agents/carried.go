package agents

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Carried is the MCP server of an agent that sends its messages to the connector, among its other lines.
// It keeps no session, since that connector may be replaced between any two.
type Carried struct{ server *server }

// NewCarried keeps in a file what the next connector needs, so as to run no call twice.
func NewCarried(config Config, file string) Carried {
	return Carried{&server{Config: config, executions: executions{file: file}}}
}

// Answer returns the reply to a message, or nil if it takes none. The same id is the same call.
func (c Carried) Answer(ctx context.Context, id string, message json.RawMessage) json.RawMessage {
	decoded, _ := jsonrpc.DecodeMessage(message) // what is no request takes no reply
	request, isRequest := decoded.(*jsonrpc.Request)
	if !isRequest || !request.IsCall() {
		return nil
	}
	response, err := c.exchange(ctx, id, request)
	if err != nil {
		response = &jsonrpc.Response{ID: request.ID, Error: err}
	}
	reply, _ := jsonrpc.EncodeMessage(response) // its parts came from JSON
	return reply
}

func (c Carried) exchange(ctx context.Context, id string, request *jsonrpc.Request) (jsonrpc.Message, error) {
	var options mcp.ServerSessionOptions
	if request.Method != "initialize" {
		options.State = &mcp.ServerSessionState{InitializeParams: &mcp.InitializeParams{}, InitializedParams: &mcp.InitializedParams{}}
	}
	ours, theirs := mcp.NewInMemoryTransports()
	session, err := c.server.offer(id).Connect(ctx, ours, &options)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	line, err := theirs.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer line.Close() // which also cancels a call that is given up
	if err := line.Write(ctx, request); err != nil {
		return nil, err
	}
	return line.Read(ctx)
}
