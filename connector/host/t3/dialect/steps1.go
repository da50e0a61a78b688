package dialect

import (
	"cmp"
	"slices"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// What a thread of protocol 1 says about its agent's steps.

type checkpoint1 struct {
	TurnID string `json:"turnId"`
	Count  int    `json:"checkpointTurnCount"`
	Status string `json:"status"`
}

func (d *detail1) Checkpoints() (ready []Checkpoint) {
	for _, c := range d.captured {
		if c.Status == "ready" {
			ready = append(ready, Checkpoint{TurnID: c.TurnID, Count: c.Count})
		}
	}
	return ready
}

type proposal1 struct {
	ID        string `json:"id"`
	TurnID    string `json:"turnId"`
	Markdown  string `json:"planMarkdown"`
	CreatedAt string `json:"createdAt"`
}

func (d *detail1) Entries() []protocol.Entry {
	entries := messageEntries(d.messages)
	planAt := map[string]int{}
	for _, plan := range d.proposed {
		entries = append(entries, protocol.Entry{ID: plan.ID, Role: "tool", Kind: "plan", Text: plan.Markdown, TurnID: plan.TurnID, CreatedAt: plan.CreatedAt})
	}
	for _, a := range d.activities {
		p := a.Payload
		add := func(id, kind, text string) {
			entries = append(entries, protocol.Entry{ID: id, Role: "tool", Kind: kind, Text: text, TurnID: a.TurnID, CreatedAt: a.CreatedAt})
		}
		switch at, planned := planAt[a.TurnID]; {
		case a.Kind == "turn.plan.updated" && planned:
			entries[at].Text = host.Checklist(p.Plan) // a turn has one list, as on protocol 2
		case a.Kind == "turn.plan.updated":
			planAt[a.TurnID] = len(entries)
			add(a.ID, "plan", host.Checklist(p.Plan))
		case a.Kind == "runtime.error" || a.Kind == "provider.turn.start.failed":
			add(a.ID, "error", cmp.Or(p.Message, p.Detail, a.Summary))
		}
	}
	for _, call := range foldCalls(d.activities) {
		entries = append(entries, call.entries(!call.ended && d.runs(call.turnID))...)
	}
	return byTime(entries)
}

// runs reports whether a turn, which may be a subagent's, is still going.
func (d *detail1) runs(turnID string) bool {
	return d.working() && (turnID == d.session.ActiveTurnID || !d.hasEnded(turnID))
}

// task1 is a subagent, or a command in the background.
type task1 struct {
	host.Subtask
	activeSince, heardAt string
}

func (d *detail1) tasks() (tasks []task1) {
	for _, a := range d.activities {
		p := a.Payload
		if !strings.HasPrefix(a.Kind, "task.") || p.TaskID == "" {
			continue
		}
		at := slices.IndexFunc(tasks, func(t task1) bool { return t.ID == p.TaskID })
		if at < 0 {
			at = len(tasks)
			tasks = append(tasks, task1{Subtask: host.Subtask{ID: p.TaskID, Status: "running"}, activeSince: a.CreatedAt})
		} else if p.UsageSnapshot {
			continue
		}
		tasks[at].fold(a)
	}
	// T3 does not end the tasks of an agent that has gone.
	for i, t := range tasks {
		if t.Active() && (t.heardAt < d.bootedAt || d.session.Status == "stopped") {
			tasks[i].Status = "stopped"
		}
	}
	return tasks
}

func (t *task1) fold(a activity1) {
	if !t.Active() {
		t.activeSince = a.CreatedAt
	}
	t.heardAt = a.CreatedAt
	state := host.SubtaskStates[a.Payload.Status]
	if a.Kind == "task.completed" && state != "failed" && state != "stopped" {
		t.Status = "completed"
	} else if state != "" {
		t.Status = a.Payload.Status
	}
	t.Background = t.Background || a.Payload.AgentKind == "background"
}

// summarise leaves out the tasks that were over before the latest prompt.
func (d *detail1) summarise(tasks []task1) protocol.Work {
	var subtasks []host.Subtask
	promptedAt := d.lastPrompt().CreatedAt
	for _, t := range tasks {
		if t.Active() || t.heardAt >= promptedAt {
			subtasks = append(subtasks, t.Subtask)
		}
	}
	return host.Summarise(subtasks)
}

func (d *detail1) verb() string {
	var names, files []string
	for _, a := range d.activities {
		if a.TurnID != d.session.ActiveTurnID || (!strings.HasPrefix(a.Kind, "tool.") && a.Kind != "turn.plan.updated") {
			continue
		}
		names = []string{a.Kind, a.Payload.Data.Kind, a.Payload.ItemType, a.Summary}
		for _, file := range a.Payload.Data.Files {
			files = append(files, file.Path)
		}
	}
	return verbOf(files, names...)
}

// callsOf has a turn's calls, and those that subagents have made since it began.
func (d *detail1) callsOf(turnID string) []*call1 {
	first := slices.IndexFunc(d.activities, func(a activity1) bool { return a.TurnID == turnID })
	if first < 0 {
		return nil
	}
	return foldCalls(d.activities[first:])
}

func (d *detail1) doing() string {
	for _, call := range slices.Backward(d.callsOf(d.session.ActiveTurnID)) {
		switch {
		case call.ended || call.declined:
		case call.itemType == fileChangeItem: // its text may be the change itself
			return host.Doing(protocol.EntryFileChange, strings.Join(call.files, "\n"))
		case call.itemType == commandItem:
			return host.Doing(protocol.EntryCommand, strings.TrimPrefix(strings.TrimSuffix(host.Unwrap(call.text), unfilled), "Bash: "))
		default:
			tool, _, _ := strings.Cut(call.text, ": {")
			return host.Doing(protocol.EntryStep, tool)
		}
	}
	return ""
}
