package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// fields is a JSON object.
type fields = map[string]any

// command is any command of either protocol.
type command struct {
	Type, CommandID, ThreadID string
	MessageID, Text           string
	Message                   struct{ MessageID, Text string }
	RuntimeMode               string
	RunID, RequestID          string
	Decision                  string
	Answers                   json.RawMessage
}

// requiredKeys lists the commands of each protocol, and what they must carry beside their ids.
var requiredKeys = map[int]map[string][]string{
	1: {
		"thread.turn.start":         {"message", "runtimeMode", "interactionMode", "createdAt"},
		"thread.runtime-mode.set":   {"runtimeMode", "createdAt"},
		"thread.approval.respond":   {"requestId", "decision", "createdAt"},
		"thread.user-input.respond": {"requestId", "answers", "createdAt"},
		"thread.turn.interrupt":     {"createdAt"},
		"thread.session.stop":       {"createdAt"},
	},
	2: {
		"message.dispatch":        {"messageId", "text", "attachments", "dispatchMode", "createdBy", "creationSource"},
		"thread.runtime-mode.set": {"runtimeMode"},
		"runtime-request.respond": {"requestId"},
		"run.interrupt":           {"runId"},
		"queued-run.cancel":       {"runId"},
		"thread.stop":             {},
	},
}

// dispatch runs a command once. Its outcome, good or bad, is remembered by its id.
func (s *Server) dispatch(payload json.RawMessage) fields {
	var c command
	var keys fields
	if err := cmp.Or(json.Unmarshal(payload, &c), json.Unmarshal(payload, &keys)); err != nil {
		return die(err.Error())
	}
	required, known := requiredKeys[s.Protocol][c.Type]
	if !known {
		return die("Unknown command type " + c.Type)
	}
	for _, key := range append([]string{"commandId", "threadId"}, required...) {
		if keys[key] == nil {
			return die(fmt.Sprintf("Missing key\n  at [%q]", key))
		}
	}
	_, repeated := s.receipts[c.CommandID]
	if !repeated {
		rejection := s.run(c)
		if _, recorded := s.receipts[c.CommandID]; !recorded {
			s.commit(change{CommandID: c.CommandID, Rejection: rejection})
		}
	}
	outcome := s.receipts[c.CommandID]
	if outcome.rejection == "" {
		return succeed(fields{"sequence": outcome.sequence})
	}
	if repeated {
		outcome.rejection = fmt.Sprintf("Command previously rejected (%s): %s", c.CommandID, outcome.rejection)
	}
	tag := map[int]string{1: "OrchestrationDispatchCommandError", 2: "OrchestrationV2DispatchCommandError"}[s.Protocol]
	return fail(fields{"_tag": tag, "message": outcome.rejection})
}

func (s *Server) run(c command) (rejection string) {
	thread := s.threads[c.ThreadID]
	if thread == nil {
		return "Thread " + c.ThreadID + " does not exist."
	}
	switch c.Type {
	case "thread.turn.start", "message.dispatch":
		s.prompt(thread, c.CommandID, cmp.Or(c.MessageID, c.Message.MessageID), cmp.Or(c.Text, c.Message.Text))
	case "thread.runtime-mode.set":
		changed := *thread
		changed.Mode = c.RuntimeMode
		s.commit(change{Thread: &changed, CommandID: c.CommandID})
	case "thread.approval.respond", "thread.user-input.respond", "runtime-request.respond":
		return s.respond(thread, c)
	case "queued-run.cancel":
		at := slices.IndexFunc(thread.Turns, func(t Turn) bool { return runID(t) == c.RunID && t.Status == queued })
		if at < 0 {
			return "Run " + c.RunID + " is not queued."
		}
		s.finish(thread.Turns[at], cancelled, c.CommandID)
	default:
		return s.halt(thread, c)
	}
	return ""
}

func (s *Server) prompt(thread *Thread, commandID, messageID, text string) {
	// Protocol 1 has no queue: a new prompt takes the place of whatever was there.
	for _, turn := range thread.Turns[max(len(thread.Turns)-1, 0):] {
		if s.Protocol == 1 && turn.CompletedAt == "" {
			s.finish(turn, interrupted, "")
		}
	}
	turn := Turn{ThreadID: thread.ID, Number: len(thread.Turns) + 1, MessageID: messageID, Text: text, Status: queued, RequestedAt: s.stamp()}
	s.commit(change{Turn: &turn, CommandID: commandID})
	if s.OnPrompt != nil {
		s.OnPrompt(turn)
	}
	s.startNext(thread)
}

func (s *Server) respond(thread *Thread, c command) (rejection string) {
	turn := thread.active()
	switch open := turn.Request.ID == c.RequestID && turn.Request.Status == "pending"; {
	case open && turn.StartedAt > s.bootedAt:
		turn.Request.Status, turn.Request.Answer = "resolved", cmp.Or(c.Decision, string(c.Answers))
		s.commit(change{Turn: &turn, CommandID: c.CommandID})
		s.wake(thread.ID)
	case s.Protocol == 2:
		return "Runtime request " + c.RequestID + " is not pending."
	}
	return ""
}

func (s *Server) halt(thread *Thread, c command) (rejection string) {
	turn := thread.active()
	if c.Type == "run.interrupt" && runID(turn) != c.RunID {
		return "Run " + c.RunID + " is not interruptible."
	}
	for _, waiting := range thread.Turns {
		if waiting.Status == queued && c.Type == "thread.stop" {
			waiting.Held = true
			s.commit(change{Turn: &waiting})
		}
	}
	switch {
	case turn.Request.Status == "pending" && turn.StartedAt > s.bootedAt:
		delete(s.signals, thread.ID) // the hang: no answer will reach the agent
	case turn.Number != 0:
		s.finish(turn, interrupted, c.CommandID)
		s.startNext(thread)
	}
	return ""
}

func (s *Server) terminal(tag string, payload json.RawMessage) fields {
	var call struct{ ThreadID, TerminalID, Data string }
	if err := json.Unmarshal(payload, &call); err != nil {
		return die(err.Error())
	}
	switch name := call.ThreadID + "/" + call.TerminalID; {
	case tag == "terminal.open":
		s.terminals[name] = true
		return succeed(fields{"threadId": call.ThreadID, "terminalId": call.TerminalID, "status": "running", "history": ""})
	case !s.terminals[name]:
		return fail(fields{"_tag": "TerminalSessionLookupError", "threadId": call.ThreadID, "terminalId": call.TerminalID})
	default:
		s.commit(change{Typed: call.Data})
		return succeed(nil)
	}
}

func succeed(value any) fields { return fields{"_tag": "Success", "value": value} }

func fail(cause fields) fields {
	return fields{"_tag": "Failure", "cause": []fields{{"_tag": "Fail", "error": cause}}}
}

func die(defect string) fields {
	return fields{"_tag": "Failure", "cause": []fields{{"_tag": "Die", "defect": defect}}}
}
