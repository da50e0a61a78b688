package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// wire1 is protocol 1, as T3 0.0.42 speaks it. A restart leaves turns running, as on 0.0.33, which is the harder case.
type wire1 struct{ folder string }

func (w wire1) shell(threads []*Thread, sequence int64) fields {
	return fields{"snapshotSequence": sequence, "projects": projects(w.folder), "threads": each(threads, w.row)}
}

func (wire1) row(t *Thread) fields {
	row := threadSettings(t)
	latest := t.latest()
	// T3 counts the requests of dead turns too.
	asks := func(isQuestion bool) bool {
		return slices.ContainsFunc(t.Turns, func(t Turn) bool { return t.Request.Status == "pending" && (t.Request.Kind == question) == isQuestion })
	}
	row["session"] = nil
	row["latestTurn"] = nil
	row["hasPendingApprovals"] = asks(false)
	row["hasPendingUserInput"] = asks(true)
	row["backgroundLiveness"] = nil
	if slices.ContainsFunc(t.Turns, func(t Turn) bool { return t.leftOpen() && t.Request.Left == delegated }) {
		row["backgroundLiveness"] = "working"
	}
	if latest.Number != 0 {
		row["session"] = session1(latest)
	}
	if latest.StartedAt == "" {
		latest = t.turn(latest.Number - 1)
	}
	if latest.StartedAt != "" {
		// An interrupted turn reads as completed.
		state := cmp.Or(map[string]string{running: running, failed: "error"}[latest.Status], completed)
		row["latestTurn"] = fields{"turnId": runID(latest), "state": state, "requestedAt": latest.RequestedAt, "completedAt": orNull(latest.CompletedAt)}
	}
	return row
}

func session1(t Turn) fields {
	status := cmp.Or(map[string]string{queued: "starting", running: running, failed: "error"}[t.Status], "ready")
	session := fields{"status": status, "activeTurnId": nil, "lastError": orNull(t.Error), "updatedAt": cmp.Or(t.CompletedAt, t.StartedAt, t.RequestedAt)}
	if t.Status == running {
		session["activeTurnId"] = runID(t)
	}
	return session
}

func (w wire1) shellItem(t *Thread, sequence int64) fields {
	if t.ArchivedAt != "" {
		return fields{"kind": "thread-removed", "sequence": sequence, "threadId": t.ID}
	}
	return fields{"kind": "thread-upserted", "sequence": sequence, "thread": w.row(t)}
}

func (w wire1) snapshot(t *Thread, turns []Turn, sequence int64) fields {
	thread := w.row(t)
	messages := []fields{}
	activities := []fields{}
	for _, turn := range turns {
		messages = append(messages, prompt1(turn, "id"))
		messages = append(messages, notes1(0, turn, "id")...)
		if turn.Reply != "" {
			messages = append(messages, reply1(turn, "id", turn.Reply, turn.Streaming))
		}
		activities = append(activities, activities1(Turn{}, turn, cmp.Or(turn.CompletedAt, turn.Request.CreatedAt))...)
	}
	thread["proposedPlans"] = proposals1(turns)
	thread["messages"] = messages
	thread["activities"] = activities
	thread["checkpoints"] = checkpoints(turns)
	return fields{"kind": "snapshot", "snapshot": fields{"snapshotSequence": sequence, "thread": thread}}
}

func (wire1) threadItem(e fields, sequence int64) fields {
	return fields{"kind": "event", "event": fields{"sequence": sequence, "type": e["type"], "payload": e["payload"]}}
}

func (wire1) turnEvents(before, t Turn, at string) (events []fields) {
	if before.Number == 0 {
		events = append(events, event("thread.message-sent", prompt1(t, "messageId")))
	}
	for _, message := range notes1(before.Notes, t, "messageId") {
		events = append(events, event("thread.message-sent", message))
	}
	for _, activity := range activities1(before, t, at) {
		events = append(events, event("thread.activity-appended", fields{"activity": activity}))
	}
	// Text comes in fragments, and the closing event has none.
	if t.Reply != before.Reply {
		events = append(events, event("thread.message-sent", reply1(t, "messageId", strings.TrimPrefix(t.Reply, before.Reply), true)))
	}
	if !t.Streaming && (before.Streaming || t.Reply != before.Reply) {
		events = append(events, event("thread.message-sent", reply1(t, "messageId", "", false)))
	}
	if t.Status != before.Status {
		events = append(events, event("thread.session-set", fields{"session": session1(t)}))
	}
	return events
}

func prompt1(t Turn, idKey string) fields {
	return fields{idKey: t.MessageID, "role": "user", "text": t.Text, "turnId": nil, "streaming": false, "createdAt": t.RequestedAt}
}

func reply1(t Turn, idKey, text string, streaming bool) fields {
	return fields{idKey: replyID(t), "role": "assistant", "text": text, "turnId": runID(t), "streaming": streaming, "createdAt": t.RepliedAt}
}

func notes1(from int, t Turn, idKey string) (messages []fields) {
	for number := from; number < t.Notes; number++ {
		id, text := note(t, number)
		messages = append(messages, fields{idKey: id, "role": "assistant", "text": text, "turnId": runID(t), "streaming": false, "createdAt": t.StartedAt})
	}
	return messages
}

func activities1(before, t Turn, at string) (activities []fields) {
	add := func(kind, summary, at string, payload fields) {
		activities = append(
			activities,
			fields{"id": kind + ":" + runID(t), "kind": kind, "summary": summary, "payload": payload, "turnId": runID(t), "createdAt": at},
		)
	}
	activities = work1(before, t)
	if t.Request.Left != "" {
		return append(activities, leftActivities1(before, t)...)
	}
	subject := "approval"
	asked := fields{"requestId": t.Request.ID, "requestKind": t.Request.Kind, "detail": t.Request.Detail}
	if t.Request.Kind == question {
		subject = "user-input"
		asked = fields{"requestId": t.Request.ID, "questions": questions(t.Request)}
	}
	step := Step{Kind: map[string]string{"command": ranCommand, fileChange: changedFile}[t.Request.Kind], Text: t.Request.Detail}
	if t.Request.ID != before.Request.ID {
		if step.Kind != "" {
			add("tool.started", "The agent works", t.Request.CreatedAt, call1(t.Request.ID, "inProgress", step))
		}
		add(subject+".requested", "The agent waits", t.Request.CreatedAt, asked)
	}
	if t.Request.Lost != before.Request.Lost {
		add(
			"provider."+subject+".respond.failed",
			"The answer failed",
			at,
			fields{"requestId": t.Request.ID, "detail": "Unknown pending " + subject + " request"},
		)
	} else if t.Request.Answer != before.Request.Answer {
		answeredAt := cmp.Or(t.Request.AnsweredAt, at)
		resolved := fields{"requestId": t.Request.ID}
		add(subject+".resolved", "Answered", answeredAt, resolved)
		if step.Kind != "" {
			resolved["decision"] = t.Request.Answer
			status := completed
			if t.Request.refused() {
				status = "declined"
			}
			add("tool.completed", "The agent works", answeredAt, call1(t.Request.ID, status, step))
		}
	}
	if t.Context != before.Context {
		add("context-window.updated", "Context window updated", t.StartedAt, contextWindow(t))
	}
	if t.Error != before.Error {
		add("runtime.error", "Runtime error", at, fields{"message": t.Error})
	}
	return activities
}

func work1(before, t Turn) (activities []fields) {
	add := func(id, kind, at string, payload fields) {
		activities = append(activities, fields{"id": id, "kind": kind, "summary": "The agent works", "payload": payload, "turnId": runID(t), "createdAt": at})
	}
	// Each state of the plan is an activity of its own.
	for todo := (Todo{At: t.Todo.At}); todo.At != "" && todo.Done <= t.Todo.Done; todo.Done++ {
		if before.Todo.At == "" || todo.Done > before.Todo.Done {
			add(fmt.Sprint("todo:", todo.Done, ":", runID(t)), "turn.plan.updated", todo.At, fields{"plan": todo.todos("step", "inProgress")})
		}
	}
	for number, step := range t.Steps {
		isNew := number >= len(before.Steps)
		if step.Kind != proposedPlan && isNew {
			add(stepID(t, number), "tool.started", step.At, call1(stepID(t, number), "inProgress", step))
		}
		if step.Kind != proposedPlan && !step.Running && (isNew || before.Steps[number].Running) {
			add("end:"+stepID(t, number), "tool.completed", cmp.Or(step.EndedAt, step.At), call1(stepID(t, number), completed, step))
		}
	}
	return activities
}

// call1 has no exit code or output: protocol 1 withholds them.
func call1(id, status string, step Step) fields {
	payload := fields{"itemType": step.Kind, "toolCallId": id, "status": status}
	if step.Kind == changedFile {
		payload["data"] = fields{"files": []fields{{"path": step.Text}}}
		return payload
	}
	payload["detail"] = step.Text
	payload["data"] = fields{"item": fields{"command": step.Text}}
	return payload
}

func proposals1(turns []Turn) []fields {
	plans := []fields{}
	for _, t := range turns {
		for number, step := range t.Steps {
			if step.Kind == proposedPlan {
				plans = append(plans, fields{"id": stepID(t, number), "turnId": runID(t), "planMarkdown": step.Text, "createdAt": step.At})
			}
		}
	}
	return plans
}
