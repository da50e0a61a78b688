package sim

import (
	"encoding/json"
	"slices"
	"strings"
)

// On T3 0.0.42, two kinds of request stay open after their turn has ended.
const (
	// passing is a question that the agent does not wait on. T3 makes a prompt of its answer.
	passing = "LATER"
	// delegated is a subagent's approval, which comes under a turn id of its own.
	delegated = "DELEGATE"
)

// leaveOpen opens such a request, if the prompt asks for one.
func (a *agent) leaveOpen(prompt string) bool {
	request := requestFor(prompt)
	request.Left = delegated
	if request.Kind == question {
		request.Left = passing
	}
	if a.Protocol != 1 || !strings.Contains(prompt, request.Left) {
		return false
	}
	a.update(func(t *Turn) { t.Request = a.opened(request) })
	return true
}

func (t Turn) leftOpen() bool { return t.Request.Left != "" && t.Request.Status == "pending" }

// closeLeft answers or dismisses one. It reports false for a request of any other kind.
func (s *Server) closeLeft(thread *Thread, c command) (rejection string, found bool) {
	at := slices.IndexFunc(thread.Turns, func(t Turn) bool { return t.Request.ID == c.RequestID && t.Request.Left != "" })
	if at < 0 {
		return "", false
	}
	turn := thread.Turns[at]
	var answers map[string]string
	_ = json.Unmarshal(c.Answers, &answers) // T3 takes only text here
	switch {
	case !turn.leftOpen():
		return "This question has already been answered.", true
	case c.Type == "thread.user-input.respond" && answers["db"] == "":
		return "Answer each question before sending.", true
	}
	turn.Request.Status = "resolved"
	turn.Request.Answer = c.Type
	turn.Request.AnsweredAt = s.stamp()
	turn.Request.Lost = strings.Contains(turn.Text, "VANISH")
	if c.Decision != "" {
		turn.Request.Answer = c.Decision
	}
	s.commit(change{Turn: &turn, CommandID: c.CommandID})
	if answers != nil {
		s.prompt(thread, "", "async-answer:"+c.RequestID, "Which database?\n"+answers["db"], nil)
	}
	return "", true
}

// leftActivities1 has no step for a subagent's command, as T3 has none.
func leftActivities1(before, t Turn) (activities []fields) {
	r := t.Request
	add := func(kind, turnID, at string, payload fields) {
		activities = append(activities, fields{"id": kind + ":" + runID(t), "kind": kind, "payload": payload, "turnId": turnID, "createdAt": at})
	}
	task := "task:" + runID(t)
	opened := r.ID != before.Request.ID
	closed := r.Answer != before.Request.Answer
	if opened && r.Left == passing {
		add("user-input.requested", runID(t), r.CreatedAt, fields{"requestId": r.ID, "questions": questions(r), "responseMode": "message"})
	}
	if closed && r.Left == passing {
		add("user-input.resolved", runID(t), r.AnsweredAt, fields{"requestId": r.ID})
	}
	if opened && r.Left == delegated {
		add("task.started", runID(t), t.StartedAt, fields{"taskId": task, "agentKind": "agent"})
		add("approval.requested", task, r.CreatedAt, fields{"requestId": r.ID, "requestKind": r.Kind, "detail": r.Detail})
	}
	if closed && r.Left == delegated && r.Lost {
		add("provider.approval.respond.failed", "", r.AnsweredAt, fields{"requestId": r.ID, "detail": "Stale pending approval request"})
	} else if closed && r.Left == delegated {
		add("approval.resolved", task, r.AnsweredAt, fields{"requestId": r.ID, "decision": r.Answer})
		add("task.updated", runID(t), r.AnsweredAt, fields{"taskId": task, "status": "idle"})
	}
	return activities
}
