package tools_test

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentcontroller/e2e/rig"
)

// fail adds a read that answers with a protocol error.
func fail(k *rig.Wiki, name, message string) {
	k.Server.AddTool(
		&mcp.Tool{Name: name, Annotations: rig.ReadOnly, InputSchema: json.RawMessage(rig.PageSchema)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return nil, errors.New(message)
		},
	)
}
