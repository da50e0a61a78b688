package claude

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
)

// carriedTools has Claude Code send our MCP server's messages among its own lines, as it does for its makers' SDK.
// A server on stdio would cost each agent another process, and 30 ms of its start.
const carriedTools = `--mcp-config={"mcpServers":{"` + agent.ToolsName + `":{"type":"sdk","name":"` + agent.ToolsName + `"}}}`

// acknowledged is the reply that Claude Code wants even to a notification.
const acknowledged = `{"jsonrpc":"2.0","id":0,"result":{}}`

func (s *session) carried(id string, message gjson.Result) {
	if message.Get("method").Str == "notifications/cancelled" {
		maps.DeleteFunc(s.toolMessages, func(_ string, earlier json.RawMessage) bool {
			call := gjson.GetBytes(earlier, "id")
			return call.Exists() && call.Raw == message.Get("params.requestId").Raw
		})
	}
	s.toolMessages[strings.Clone(id)] = json.RawMessage(message.Raw)
}

// ToolMessages implements agent.ToolCarrier.
func (s *session) ToolMessages() map[string]json.RawMessage { return s.toolMessages }

// ToolReply implements agent.ToolCarrier.
func (*session) ToolReply(id string, reply json.RawMessage) agent.Frame {
	if reply == nil {
		reply = json.RawMessage(acknowledged)
	}
	return success(id, fields{"mcp_response": reply})
}
