// Package mcptools lists and calls the tools of an MCP session, whatever carries it.
package mcptools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

// NewClient offers a server only to show its apps, and does not repeat a call that asks for more input.
func NewClient() *mcp.Client {
	offer := &mcp.ClientCapabilities{}
	offer.AddExtension(protocol.AppExtension, map[string]any{"mimeTypes": []string{protocol.AppMediaType}})
	return mcp.NewClient(&mcp.Implementation{Name: "agent-controller", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   offer,
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
}

// List reads every page. A list that passes a limit is a *protocol.ToolError; other errors are the SDK's.
func List(ctx context.Context, session *mcp.ClientSession) (protocol.ToolList, error) {
	list := protocol.ToolList{Tools: []protocol.Tool{}}
	cursors := map[string]bool{}
	for cursor, size := "", 0; ; {
		page, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return protocol.ToolList{}, err
		}
		size += len(page.NextCursor)
		for _, offered := range page.Tools {
			if offered == nil {
				continue
			}
			tool := definition(offered)
			size += tool.Bytes()
			list.Tools = append(list.Tools, tool)
		}
		cursor = page.NextCursor
		switch {
		case len(list.Tools) > protocol.MaxTools:
			return protocol.ToolList{}, failed("The server offers more than the limit of %d tools.", protocol.MaxTools)
		case size > protocol.MaxToolListBytes:
			return protocol.ToolList{}, failed("The server's list of tools is over the limit of %d MiB.", protocol.MaxToolListBytes>>20)
		case cursor == "":
			return list, nil
		case cursors[cursor] || len(cursors) >= protocol.MaxTools:
			return protocol.ToolList{}, failed("The server's list of tools never ends.")
		}
		cursors[cursor] = true
	}
}

func definition(offered *mcp.Tool) protocol.Tool {
	tool := protocol.Tool{Name: offered.Name, Title: offered.Title, Description: offered.Description, InputSchema: encode(offered.InputSchema)}
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	if hints := offered.Annotations; hints != nil {
		tool.ReadOnly = hints.ReadOnlyHint
		if tool.Title == "" {
			tool.Title = hints.Title
		}
	}
	if len(offered.Meta) > 0 {
		tool.Meta = encode(offered.Meta)
		tool.RequiredScopes = requiredScopes(gjson.GetBytes(tool.Meta, "securitySchemes").Array())
	}
	return tool
}

// requiredScopes takes what every scheme asks for, since any one scheme will do.
func requiredScopes(schemes []gjson.Result) (required []string) {
	for i, scheme := range schemes {
		var scopes []string
		for _, scope := range scheme.Get("scopes").Array() {
			if _, shared := slices.BinarySearch(required, scope.String()); i == 0 || shared {
				scopes = append(scopes, scope.String())
			}
		}
		slices.Sort(scopes)
		required = scopes
	}
	return slices.Compact(required)
}

// Call runs a tool. A result that cannot be used is a *protocol.ToolError; other errors are the SDK's.
func Call(ctx context.Context, session *mcp.ClientSession, name string, arguments json.RawMessage) (protocol.ToolResult, error) {
	params := &mcp.CallToolParams{Name: name}
	if len(arguments) > 0 && string(arguments) != "null" {
		params.Arguments = arguments
	}
	answer, err := session.CallTool(ctx, params)
	if err != nil {
		return protocol.ToolResult{}, err
	}
	result := protocol.ToolResult{StructuredContent: encode(answer.StructuredContent), IsError: answer.IsError}
	if len(answer.Content) > 0 {
		result.Content = encode(answer.Content)
	}
	if len(answer.Meta) > 0 {
		result.Meta = encode(answer.Meta)
	}
	var unusable *protocol.ToolError
	switch {
	case answer.NeedsInput():
		unusable = failed("The tool stopped to ask its user a question, which cannot be answered through the gateway.")
	case len(result.Content)+len(result.StructuredContent)+len(result.Meta) > protocol.MaxToolResultBytes:
		unusable = failed("The tool's result is over the limit of %d MiB.", protocol.MaxToolResultBytes>>20)
	default:
		return result, nil
	}
	unusable.MayHaveRun = true
	return protocol.ToolResult{}, unusable
}

func failed(format string, values ...any) *protocol.ToolError {
	return &protocol.ToolError{Code: protocol.ToolFailed, Message: fmt.Sprintf(format, values...)}
}

func encode(decoded any) json.RawMessage {
	if decoded == nil {
		return nil
	}
	encoded, _ := json.Marshal(decoded) // it came from JSON
	return encoded
}
