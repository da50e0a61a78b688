package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// Every question needs an answer, so a field that a form does not require takes one of these.
const (
	emptyChoice = "Leave empty"
	emptyText   = "-"
)

// elicitation is an MCP server's own request, or Codex asking whether it may call one of its tools.
// It returns nil for a kind that no card can show.
func (s *session) elicitation(params gjson.Result) *request {
	server := params.Get("serverName").Str
	r := &request{result: consent, card: protocol.Blocker{
		Kind:        protocol.BlockerApproval,
		RequestKind: protocol.RequestTool,
		Summary:     params.Get("message").Str,
		Detail:      lines(server, params.Get("url").Str),
		Decisions:   []string{protocol.DecisionAccept, protocol.DecisionDecline},
	}}
	mode := params.Get("mode").Str
	meta := params.Get("_meta")
	switch {
	case mode != "form" && mode != "url":
		return nil
	case len(params.Get("requestedSchema.properties").Map()) > 0:
		return form(server, params)
	case meta.Get("codex_approval_kind").Str == "mcp_tool_call":
		tool := meta.Get("tool_name").Str
		r.item = s.findToolCall(params)
		if r.item != nil {
			tool = r.item.begun.Get("tool").Str
		}
		r.card.Detail = describeTool(server, tool, meta.Get("tool_params"))
	}
	if slices.Contains(texts(meta.Get("persist")), "session") {
		r.card.Decisions = grantDecisions
	}
	return r
}

// findToolCall goes by name and input, since the request does not name its item. Older releases have the name only in the message.
func (s *session) findToolCall(params gjson.Result) *item {
	for _, it := range s.items {
		tool := it.begun.Get("tool").Str
		named := tool == params.Get("_meta.tool_name").Str || strings.Contains(params.Get("message").Str, `"`+tool+`"`)
		if named && !it.asking && it.conversation == params.Get("threadId").Str &&
			it.begun.Get("server").Str == params.Get("serverName").Str &&
			it.begun.Get("arguments").Raw == params.Get("_meta.tool_params").Raw {
			return it
		}
	}
	return nil
}

func consent(answer agent.Answer) rpc.Fields {
	switch answer.Decision {
	case protocol.DecisionAccept:
		return rpc.Fields{"action": "accept", "content": rpc.Fields{}}
	case protocol.DecisionAcceptForSession:
		return rpc.Fields{"action": "accept", "content": rpc.Fields{}, "_meta": rpc.Fields{"persist": "session"}}
	default:
		return rpc.Fields{"action": "decline"}
	}
}

// field is one of a form's, asked as a question.
type field struct {
	question protocol.Question
	kind     string
	// values has what each option's label stands for.
	values map[string]any
}

func form(server string, params gjson.Result) *request {
	card := protocol.Blocker{Kind: protocol.BlockerQuestion, Summary: params.Get("message").Str}
	required := texts(params.Get("requestedSchema.required"))
	var fields []*field
	params.Get("requestedSchema.properties").ForEach(func(name, schema gjson.Result) bool {
		f := newField(name.Str, schema)
		f.question.Header = server
		if len(fields) == 0 {
			f.question.Question = lines(card.Summary, f.question.Question)
		}
		if !slices.Contains(required, name.Str) {
			f.allowEmpty()
		}
		fields = append(fields, f)
		card.Questions = append(card.Questions, f.question)
		return true
	})
	return &request{card: card, result: func(answer agent.Answer) rpc.Fields {
		content := rpc.Fields{}
		for _, f := range fields {
			if value := f.read(answer.Answers[f.question.ID]); value != nil {
				content[f.question.ID] = value
			}
		}
		return rpc.Fields{"action": "accept", "content": content}
	}}
}

func newField(name string, schema gjson.Result) *field {
	f := &field{kind: schema.Get("type").Str, values: map[string]any{}}
	f.question.ID = name
	f.question.Question = lines(cmp.Or(schema.Get("title").Str, name), schema.Get("description").Str)
	switch f.kind {
	case "boolean":
		f.offer("Yes", true)
		f.offer("No", false)
	case "array":
		f.question.MultiSelect = true
		schema = schema.Get("items")
	}
	for _, value := range texts(schema.Get("enum")) {
		f.offer(value, value)
	}
	for _, choice := range slices.Concat(schema.Get("oneOf").Array(), schema.Get("anyOf").Array()) {
		f.offer(cmp.Or(choice.Get("title").Str, choice.Get("const").Str), choice.Get("const").Value())
	}
	return f
}

func (f *field) offer(label string, value any) {
	f.question.Options = append(f.question.Options, protocol.Option{Label: label})
	f.values[strings.TrimSpace(label)] = value
}

func (f *field) allowEmpty() {
	if len(f.question.Options) > 0 {
		f.offer(emptyChoice, nil)
		return
	}
	f.question.Question += "\nAnswer " + emptyText + " to leave it empty."
	f.values[emptyText] = nil
}

// read returns nil for a field that was left empty. Text that does not fit goes as typed, for the server to judge.
func (f *field) read(chosen []string) any {
	var values []any
	for _, text := range chosen {
		value, offered := f.values[strings.TrimSpace(text)]
		switch {
		case offered && value == nil:
		case offered:
			values = append(values, value)
		case (f.kind == "number" || f.kind == "integer") && gjson.Valid(text) && gjson.Parse(text).Type == gjson.Number:
			values = append(values, json.Number(strings.TrimSpace(text)))
		default:
			values = append(values, text)
		}
	}
	switch {
	case len(values) == 0:
		return nil
	case f.question.MultiSelect:
		return values
	default:
		return values[0]
	}
}
