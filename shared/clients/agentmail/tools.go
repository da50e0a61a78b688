package agentmail

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

const defaultPage = 20

// Grants are pinned to these definitions: a change of one word makes every owner grant that tool again.
//
//go:embed tools.json
var toolsJSON []byte

// Tools are all that an agent can do. None takes an inbox, though the key may reach others.
func Tools() (tools []protocol.Tool) {
	if err := json.Unmarshal(toolsJSON, &tools); err != nil {
		panic(err)
	}
	return tools
}

// Call runs one of Tools, with arguments that fit its schema.
func (c Client) Call(ctx context.Context, inboxID, name string, arguments json.RawMessage) (protocol.ToolResult, error) {
	given := gjson.ParseBytes(arguments)
	inbox := "/inboxes/" + url.PathEscape(inboxID)
	messageID := given.Get("messageId").String()
	message := inbox + "/messages/" + url.PathEscape(messageID)
	if messageID != "" && strings.Trim(messageID, ".") == "" { // escaping leaves dots, which would climb the path
		return protocol.ToolResult{}, &protocol.ToolError{Code: protocol.ToolFailed, Message: "messageId is not the id of a message."}
	}
	var reply json.RawMessage
	var failure *protocol.ToolError
	switch name {
	case "agentmail_inboxes":
		reply, failure = c.do(ctx, http.MethodGet, inbox, nil, nil)
		reply = json.RawMessage(`{"inboxes":[` + string(reply) + `]}`)
	case "agentmail_list_messages":
		query := url.Values{"limit": {strconv.FormatInt(cmp.Or(given.Get("limit").Int(), defaultPage), 10)}}
		for ours, theirs := range map[string]string{"pageToken": "page_token", "from": "from", "subject": "subject"} {
			if value := given.Get(ours).String(); value != "" {
				query.Set(theirs, value)
			}
		}
		reply, failure = c.do(ctx, http.MethodGet, inbox+"/messages", query, nil)
	case "agentmail_get_message":
		reply, failure = c.do(ctx, http.MethodGet, message, nil, nil)
	case "agentmail_send_message":
		reply, failure = c.do(ctx, http.MethodPost, inbox+"/messages/send", nil, pick(arguments, "to", "cc", "subject", "text"))
	case "agentmail_reply":
		reply, failure = c.do(ctx, http.MethodPost, message+"/reply", nil, pick(arguments, "text"))
	default:
		failure = &protocol.ToolError{Code: protocol.ToolChanged, Message: "AgentMail has no such tool."}
	}
	if failure != nil {
		return protocol.ToolResult{}, failure
	}
	return protocol.ToolResult{StructuredContent: reply}, nil
}

func pick(arguments json.RawMessage, names ...string) map[string]json.RawMessage {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &given) // they fit the schema
	picked := map[string]json.RawMessage{}
	for _, name := range names {
		if value, ok := given[name]; ok {
			picked[name] = value
		}
	}
	return picked
}
