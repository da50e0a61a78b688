package host

import (
	"cmp"
	"strings"

	"agentcontroller/shared/protocol"
)

const maxTasks = 64

// Subtask is something that an agent has handed to another.
type Subtask struct {
	ID         string `json:"id"`
	Status     string `json:"status"`
	Background bool   `json:"background,omitempty"`
}

// SubtaskStates says how each status of a Subtask is counted.
var SubtaskStates = map[string]string{
	"pending": "queued", "running": "working", "waiting": "waiting", "idle": "waiting", "completed": "completed", "failed": "failed",
	"cancelled": "stopped", "interrupted": "stopped", "stopped": "stopped",
}

// Active reports one that has not ended.
func (t Subtask) Active() bool {
	return t.Status == "pending" || t.Status == "running" || t.Status == "waiting"
}

// Summarise counts tasks, leaving out the oldest that are over when there are too many.
func Summarise(tasks []Subtask) (work protocol.Work) {
	excess := len(tasks) - maxTasks
	foreground := false
	counts := map[string]*int{
		"queued": &work.Queued, "working": &work.Working, "waiting": &work.Waiting,
		"completed": &work.Completed, "failed": &work.Failed, "stopped": &work.Stopped,
	}
	for _, t := range tasks {
		if t.Active() {
			work.Active++
			foreground = foreground || !t.Background
		} else if work.Omitted < excess {
			work.Omitted++
			work.Truncated = true
			continue
		}
		work.Total++
		*counts[cmp.Or(SubtaskStates[t.Status], "working")]++
	}
	if foreground {
		work.BackgroundLiveness = new("working")
	} else if work.Active > 0 {
		work.BackgroundLiveness = new("monitoring")
	}
	return work
}

// Todo is one step of a plan. Agents call its text Text, Step or Content.
type Todo struct{ Text, Step, Content, Status string }

// Checklist writes a plan's steps as a Markdown task list.
func Checklist(todos []Todo) string {
	lines := make([]string, len(todos))
	for i, t := range todos {
		text := strings.Join(strings.Fields(cmp.Or(t.Text, t.Step, t.Content)), " ")
		switch t.Status {
		case "completed":
			lines[i] = "- [x] " + text
		case "running", "inProgress", "in_progress":
			lines[i] = "- [ ] " + text + " (in progress)"
		default:
			lines[i] = "- [ ] " + text
		}
	}
	return strings.Join(lines, "\n")
}
