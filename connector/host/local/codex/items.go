package codex

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// item is something that Codex has begun to do and not finished.
type item struct {
	// id is ours, and begun is the item as Codex first gave it.
	id                   string
	begun                gjson.Result
	conversation, turnID string

	// asking is true while its approval has no answer.
	asking bool
	// status overrules Codex's, which calls a declined tool and an interrupted command failed.
	status string
	// verdict is why Codex's own reviewer declined it.
	verdict string
	// background marks a command that has outlasted its turn.
	background bool
}

func (it *item) isCommand() bool { return it.begun.Get("type").Str == "commandExecution" }

// entryID is unique in the thread. An item's own id comes from the model's server, and some count from zero.
func entryID(params gjson.Result, itemID string) string {
	return itemKey(params.Get("turnId").Str, itemID)
}

func itemKey(turnID, itemID string) string { return protocol.Key(turnID, itemID) }

func (s *session) findItem(id string) *item {
	at := slices.IndexFunc(s.items, func(it *item) bool { return it.id == id })
	if at < 0 {
		return nil
	}
	return s.items[at]
}

func (s *session) forget(gone *item) {
	s.items = slices.DeleteFunc(s.items, func(it *item) bool { return it == gone })
}

func newItem(params gjson.Result) *item {
	return &item{
		id:           entryID(params, params.Get("item.id").Str),
		begun:        params.Get("item"),
		conversation: params.Get("threadId").Str,
		turnID:       params.Get("turnId").Str,
	}
}

func (s *session) itemStarted(params gjson.Result) {
	it := newItem(params)
	if s.findItem(it.id) == nil && s.show(it, it.begun, protocol.StepRunning) {
		s.items = append(s.items, it)
		s.settleLate(it)
	}
}

func (s *session) itemCompleted(params gjson.Result) {
	done := params.Get("item")
	it := s.findItem(entryID(params, done.Get("id").Str))
	if it == nil {
		it = newItem(params)
	}
	s.forget(it)
	status := it.endedAs(done.Get("status").Str)
	s.show(it, done, status)
	if it.background {
		s.thread.Subtask(host.Subtask{ID: it.id, Status: subtaskStatus(status), Background: true})
	}
	s.nameSubagents(done)
	if s.isOurs(params) {
		s.converse(it.id, done)
	}
}

func (it *item) endedAs(status string) string {
	switch {
	case status == "completed":
		return protocol.StepCompleted
	case status == "declined" && it.asking:
		return protocol.StepInterrupted // nobody declined it
	case it.status != "":
		return it.status
	case status == "failed" || status == "declined" || status == "interrupted":
		return status
	default:
		return protocol.StepCompleted
	}
}

// show reports an item's steps, or returns false for an item that has none.
func (s *session) show(it *item, state gjson.Result, status string) bool {
	steps := stepsOf(it.id, state)
	for _, step := range steps {
		step.Status = status
		step.Background = it.background || it.conversation != s.conversation
		if it.verdict != "" {
			step.Output = it.verdict
		}
		if status == protocol.StepInterrupted {
			step.ExitCode = nil // Codex makes one up
		}
		s.thread.Step(step)
	}
	return len(steps) > 0
}

// reviewed notes what Codex's own reviewer has declined, in the auto mode.
func (s *session) reviewed(params gjson.Result) {
	it := s.findItem(entryID(params, params.Get("targetItemId").Str))
	if it != nil && params.Get("review.status").Str == "denied" && params.Get("action.type").Str != "writeStdin" {
		it.status = protocol.StepDeclined
		it.verdict = lines("Codex's automatic review declined this.", params.Get("review.rationale").Str)
	}
}

// converse handles the finished items that are words between the user and Codex.
func (s *session) converse(id string, done gjson.Result) {
	text := done.Get("text").Str
	switch done.Get("type").Str {
	case "userMessage":
		s.take(done.Get("clientId").Str)
	case "agentMessage":
		if strings.TrimSpace(text) != "" {
			s.thread.Say(id, text)
		}
		if questions := done.Get("questions").Array(); len(questions) > 0 {
			s.thread.Leave(passingQuestions(id, questions))
		}
	case "plan":
		s.thread.Step(agent.Step{ID: id, Kind: protocol.EntryPlan, Text: text})
		s.turn.plan = &protocol.Blocker{
			Kind:        protocol.BlockerApproval,
			RequestID:   id,
			RequestKind: protocol.RequestPlan,
			Summary:     "Codex proposes a plan.",
			Detail:      text,
			Decisions:   []string{protocol.DecisionAccept, protocol.DecisionDecline},
		}
	}
}

func (s *session) showChecklist(params gjson.Result) {
	var todos []host.Todo
	for _, todo := range params.Get("plan").Array() {
		todos = append(todos, host.Todo{Text: todo.Get("step").Str, Status: todo.Get("status").Str})
	}
	s.thread.Step(agent.Step{ID: entryID(params, "checklist"), Kind: protocol.EntryPlan, Text: host.Checklist(todos)})
}
