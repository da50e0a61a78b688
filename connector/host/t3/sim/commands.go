package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// fields is a JSON object.
type fields = map[string]any

// command is any command of either protocol.
type command struct {
	Type, CommandID, ThreadID    string
	MessageID, Text              string
	Attachments                  []upload
	Message                      message
	RuntimeMode, InteractionMode string
	RunID, RequestID             string
	Decision                     string
	Answers, ModelSelection      json.RawMessage
	Branch, WorktreePath         string
	ProjectID, Title             string
	DispatchMode                 struct{ TargetRunID string }
}

type message struct {
	MessageID, Text string
	Attachments     []upload
}

// requiredKeys lists the commands of each protocol, and what they must carry beside their ids.
var requiredKeys = map[int]map[string][]string{
	1: {
		"thread.turn.start":           {"message", "runtimeMode", "interactionMode", "createdAt"},
		"thread.runtime-mode.set":     {"runtimeMode", "createdAt"},
		"thread.approval.respond":     {"requestId", "decision", "createdAt"},
		"thread.user-input.respond":   {"requestId", "answers", "createdAt"},
		"thread.user-input.dismiss":   {"requestId", "createdAt"},
		"thread.turn.interrupt":       {"createdAt"},
		"thread.session.stop":         {"createdAt"},
		"thread.create":               {"projectId", "title", "modelSelection", "runtimeMode", "interactionMode", "createdAt"},
		"thread.meta.update":          {},
		"thread.interaction-mode.set": {"interactionMode", "createdAt"},
		"thread.archive":              {},
		"thread.unarchive":            {},
		"thread.delete":               {},
	},
	2: {
		"message.dispatch":            {"messageId", "text", "attachments", "dispatchMode", "createdBy", "creationSource"},
		"thread.runtime-mode.set":     {"runtimeMode"},
		"runtime-request.respond":     {"requestId"},
		"run.interrupt":               {"runId"},
		"queued-run.cancel":           {"runId"},
		"thread.stop":                 {},
		"thread.create":               {"projectId", "title", "modelSelection", "runtimeMode", "interactionMode", "createdBy", "creationSource"},
		"thread.metadata.update":      {"title"},
		"thread.interaction-mode.set": {"interactionMode"},
		"thread.model-selection.set":  {"modelSelection"},
		"provider.switch":             {"modelSelection"},
		"thread.archive":              {},
		"thread.unarchive":            {},
		"thread.delete":               {},
	},
}

// dispatch runs a command once. Its outcome, good or bad, is remembered by its id.
func (s *Server) dispatch(payload json.RawMessage) fields {
	var c command
	var keys fields
	if err := errors.Join(json.Unmarshal(payload, &c), json.Unmarshal(payload, &keys)); err != nil {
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
	pictures, rejection := s.attachments(c)
	switch {
	case rejection != "":
		return rejection
	case c.Type == s.refusedType:
		return "Failed to dispatch " + c.Type + "."
	case c.Type == "thread.create" && thread == nil && c.ProjectID == projectID:
		thread = &Thread{ID: c.ThreadID, Title: c.Title, Mode: c.RuntimeMode, Interaction: c.InteractionMode, Model: c.ModelSelection, CreatedAt: s.stamp()}
		thread.Branch = c.Branch
		thread.Worktree = c.WorktreePath
		s.commit(change{CommandID: c.CommandID, Thread: thread})
		return ""
	case c.Type == "thread.create":
		return "The thread exists, or its project does not."
	case thread == nil:
		return "Thread " + c.ThreadID + " does not exist."
	case c.Type == "thread.archive" && thread.ArchivedAt != "":
		return "Thread " + c.ThreadID + " is already archived."
	case c.Type == "thread.unarchive" && (thread.ArchivedAt == "" || thread.Deleted):
		return "Thread " + c.ThreadID + " is not archived."
	case c.DispatchMode.TargetRunID != "":
		return s.steer(thread, c)
	}
	switch changed := *thread; c.Type {
	case "thread.turn.start", "message.dispatch":
		s.prompt(thread, c.CommandID, cmp.Or(c.MessageID, c.Message.MessageID), cmp.Or(c.Text, c.Message.Text), c.ModelSelection, pictures...)
	case "thread.runtime-mode.set",
		"thread.meta.update",
		"thread.metadata.update",
		"thread.interaction-mode.set",
		"thread.model-selection.set",
		"provider.switch":
		s.configure(thread, c)
	case "thread.archive", "thread.delete":
		changed.ArchivedAt = s.stamp()
		changed.Deleted = c.Type == "thread.delete"
		s.commit(change{Thread: &changed, CommandID: c.CommandID})
	case "thread.unarchive":
		changed.ArchivedAt = ""
		s.commit(change{Thread: &changed, CommandID: c.CommandID})
	case "thread.approval.respond", "thread.user-input.respond", "thread.user-input.dismiss", "runtime-request.respond":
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

func (s *Server) prompt(thread *Thread, commandID, messageID, text string, model json.RawMessage, pictures ...Attachment) {
	// Protocol 1 has no queue: a new prompt takes the place of whatever was there.
	for _, turn := range thread.Turns[max(len(thread.Turns)-1, 0):] {
		if s.Protocol == 1 && turn.CompletedAt == "" {
			s.finish(turn, interrupted, "")
		}
	}
	turn := Turn{
		ThreadID:    thread.ID,
		Number:      len(thread.Turns) + 1,
		MessageID:   messageID,
		Text:        text,
		Attachments: pictures,
		Status:      queued,
		RequestedAt: s.stamp(),
	}
	turn.Model = s.modelFor(thread, model)
	s.commit(change{Turn: &turn, CommandID: commandID})
	if s.OnPrompt != nil {
		s.OnPrompt(turn)
	}
	s.startNext(thread)
}

func (s *Server) steer(thread *Thread, c command) (rejection string) {
	turn := thread.active()
	if runID(turn) != c.DispatchMode.TargetRunID {
		return "Run " + c.DispatchMode.TargetRunID + " is not active."
	}
	turn.Steers = append(slices.Clone(turn.Steers), Steer{MessageID: c.MessageID, Text: c.Text, At: s.stamp()})
	s.commit(change{Turn: &turn, CommandID: c.CommandID})
	return ""
}

func (s *Server) respond(thread *Thread, c command) (rejection string) {
	if rejection, found := s.closeLeft(thread, c); found {
		return rejection
	}
	turn := thread.active()
	switch open := turn.Request.ID == c.RequestID && turn.Request.Status == "pending"; {
	case open && turn.StartedAt > s.bootedAt:
		turn.Request.Status = "resolved"
		turn.Request.Answer = cmp.Or(c.Decision, string(c.Answers))
		turn.Request.AnsweredAt = s.stamp()
		turn.Request.Lost = strings.Contains(turn.Text, "VANISH")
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
	case turn.Request.ID == "" && strings.Contains(turn.Text, stubborn):
		s.wake(thread.ID)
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
