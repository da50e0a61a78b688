package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// requests is what Claude Code has asked of us.
type requests struct {
	open         map[string]gjson.Result
	toolMessages map[string]json.RawMessage
	// unserved has the ids of those that must be refused.
	unserved []string
}

func (s *session) asked(id string, request gjson.Result) {
	if request.Get("subtype").Str == "mcp_message" && request.Get("server_name").Str == agent.ToolsName && request.Get("message").IsObject() {
		s.carried(id, request.Get("message"))
		return
	}
	if request.Get("subtype").Str != "can_use_tool" {
		s.unserved = append(s.unserved, id)
		return
	}
	s.open[id] = request
	blocker := blockerOf(request)
	blocker.RequestID = id
	s.thread.Ask(blocker)
}

func blockerOf(request gjson.Result) protocol.Blocker {
	tool := request.Get("tool_name").Str
	input := request.Get("input")
	blocker := protocol.Blocker{
		Kind: protocol.BlockerApproval, Summary: request.Get("description").Str,
		Decisions: []string{protocol.DecisionAccept, protocol.DecisionDecline, protocol.DecisionCancel},
	}
	if len(sessionRules(request)) > 0 {
		blocker.Decisions = slices.Insert(blocker.Decisions, 1, protocol.DecisionAcceptForSession)
	}
	switch step := stepOf(tool, input); {
	case tool == askTool:
		blocker = protocol.Blocker{Kind: protocol.BlockerQuestion}
		_ = json.Unmarshal([]byte(input.Get("questions").Raw), &blocker.Questions) // its fields are ours, and one with no id goes by its text
	case tool == planTool:
		blocker.RequestKind = protocol.RequestPlan
		blocker.Summary = ""
		blocker.Detail = step.Text
		blocker.Decisions = []string{protocol.DecisionAccept, protocol.DecisionDecline}
	case step.Kind == protocol.EntryCommand:
		blocker.RequestKind = protocol.RequestCommand
		blocker.Detail = step.Text
		if input.Get("dangerouslyDisableSandbox").Bool() {
			blocker.OutsideSandbox = true
			blocker.Summary = "Outside the sandbox. " + blocker.Summary
		}
	case step.Kind == protocol.EntryFileChange:
		blocker.RequestKind = protocol.RequestFileChange
		blocker.Detail = pathOf(input)
		blocker.Diff = diffOf(input)
		if tool == "Write" {
			blocker.Summary = "Write the whole file"
		}
	case tool == "Read":
		blocker.RequestKind = protocol.RequestFileRead
		blocker.Detail = pathOf(input)
	default:
		blocker.RequestKind = protocol.RequestTool
		blocker.Detail = tool + "\n" + strings.TrimSpace(input.Get("@pretty").Raw)
	}
	return blocker
}

// sessionRules takes only the suggested rules, and only for this session. The other suggestions change the mode, or add a folder.
func sessionRules(request gjson.Result) (updates []fields) {
	for _, suggestion := range request.Get(`permission_suggestions.#(type=="addRules")#`).Array() {
		updates = append(
			updates,
			fields{"type": "addRules", "rules": json.RawMessage(suggestion.Get("rules").Raw), "behavior": "allow", "destination": "session"},
		)
	}
	return updates
}

// Answer implements agent.Session.
func (s *session) Answer(requestID string, answer agent.Answer) (agent.Frame, bool) {
	request, open := s.open[requestID]
	if !open {
		return nil, false
	}
	return success(requestID, verdict(request, answer)), true
}

func success(requestID string, response fields) agent.Frame {
	return fields{"type": "control_response", "response": fields{"subtype": "success", "request_id": requestID, "response": response}}
}

func verdict(request gjson.Result, answer agent.Answer) fields {
	input := json.RawMessage(cmp.Or(request.Get("input").Raw, "{}"))
	tool := request.Get("tool_name").Str
	allow := fields{"behavior": "allow", "updatedInput": input}
	switch {
	case tool == askTool && answer.Decision != protocol.DecisionCancel:
		answers := fields{}
		for question, chosen := range answer.Answers {
			answers[question] = strings.Join(chosen, ", ")
		}
		allow["updatedInput"] = fields{"questions": json.RawMessage(cmp.Or(request.Get("input.questions").Raw, "[]")), "answers": answers}
	case answer.Decision != protocol.DecisionAccept && answer.Decision != protocol.DecisionAcceptForSession:
		message := "The user declined this."
		if answer.Message != "" {
			message += " They say: " + answer.Message
		}
		return fields{"behavior": "deny", "message": message, "interrupt": answer.Decision == protocol.DecisionCancel}
	case tool == planTool:
		allow["updatedPermissions"] = []fields{{"type": "setMode", "mode": permissionModes[answer.Settings.RuntimeMode], "destination": "session"}}
	case answer.Decision == protocol.DecisionAcceptForSession:
		allow["updatedPermissions"] = sessionRules(request)
	}
	return allow
}

func (s *session) answered(response gjson.Result) {
	id := response.Get("request_id").Str
	s.unserved = slices.DeleteFunc(s.unserved, func(refused string) bool { return refused == id })
	delete(s.toolMessages, id)
	request, open := s.open[id]
	if !open {
		return
	}
	delete(s.open, id)
	if waiting := s.calls[request.Get("tool_use_id").Str]; waiting != nil {
		waiting.declined = response.Get("response.behavior").Str == "deny"
	}
	s.thread.Close(id, true)
}

func (s *session) withdrawn(id string) {
	delete(s.open, id)
	delete(s.toolMessages, id)
	s.thread.Close(id, false)
}
