package t3

import (
	"cmp"
	"slices"
	"strings"

	"agentcontroller/shared/protocol"
)

// What a thread of protocol 1 says about its agent's steps.

type checkpoint1 struct {
	TurnID string `json:"turnId"`
	Count  int    `json:"checkpointTurnCount"`
	Status string `json:"status"`
}

func (d *detail1) checkpoints() (ready []checkpoint) {
	for _, c := range d.captured {
		if c.Status == "ready" {
			ready = append(ready, checkpoint{turnID: c.TurnID, count: c.Count})
		}
	}
	return ready
}

func (d *detail1) entries() []protocol.Entry {
	entries := messageEntries(d.messages)
	for _, a := range d.activities {
		kind := map[string]string{"command_execution": "command", "file_change": "file-change"}[a.Payload.ItemType]
		if a.Kind == "runtime.error" || a.Kind == "provider.turn.start.failed" {
			kind = "error"
		} else if a.Kind != "tool.completed" {
			continue
		}
		text := cmp.Or(a.Payload.Message, a.Payload.Detail, a.Summary)
		entries = append(entries, protocol.Entry{ID: a.ID, Role: "tool", Kind: cmp.Or(kind, "step"), Text: text, TurnID: a.TurnID, CreatedAt: a.CreatedAt})
	}
	return entries
}

func (d *detail1) tasks() (tasks []task) {
	for _, a := range d.activities {
		p := a.Payload
		at := slices.IndexFunc(tasks, func(t task) bool { return t.ID == p.TaskID })
		if !strings.HasPrefix(a.Kind, "task.") || p.TaskID == "" || (at >= 0 && p.UsageSnapshot) {
			continue
		}
		if at < 0 {
			at, tasks = len(tasks), append(tasks, task{ID: p.TaskID, Status: "running"})
		}
		state := taskStates[p.Status]
		if a.Kind == "task.completed" && state != "failed" && state != "stopped" {
			tasks[at].Status = "completed"
		} else if state != "" {
			tasks[at].Status = p.Status
		}
		tasks[at].background = tasks[at].background || p.AgentKind == "background"
	}
	return tasks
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
