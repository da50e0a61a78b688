package mcptools

import (
	"cmp"
	"context"
	"mime"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentcontroller/shared/protocol"
)

// ReadApp gives the HTML of a ui:// resource. One that cannot be used is a *protocol.ToolError; other errors are the SDK's.
func ReadApp(ctx context.Context, session *mcp.ClientSession, uri string) (string, error) {
	answer, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "", err
	}
	for _, content := range answer.Contents {
		if content == nil {
			continue
		}
		if kind, parameters, _ := mime.ParseMediaType(content.MIMEType); kind != "text/html" || parameters["profile"] != "mcp-app" {
			continue
		}
		if len(content.Text)+len(content.Blob) > protocol.MaxAppBytes {
			return "", failed("The app is over the limit of %d MiB.", protocol.MaxAppBytes>>20)
		}
		return cmp.Or(content.Text, string(content.Blob)), nil
	}
	return "", failed("The app's resource is not of the type %s.", protocol.AppMediaType)
}
