package dialect

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// What a thread of protocol 2 says about its agent's steps.

type checkpoint2 struct {
	RunID   string `json:"runId"`
	Ordinal int    `json:"appRunOrdinal"`
	Status  string `json:"status"`
}

func (d *detail2) Checkpoints() (ready []Checkpoint) {
	for _, c := range d.projection2.Checkpoints {
		if c.Status == "ready" && c.Ordinal > 0 {
			ready = append(ready, Checkpoint{TurnID: c.RunID, Count: c.Ordinal})
		}
	}
	return ready
}

const approvalItem = "approval_request"

var entryKinds2 = map[string]string{
	commandItem:     protocol.EntryCommand,
	fileChangeItem:  protocol.EntryFileChange,
	"proposed_plan": protocol.EntryPlan,
	"todo_list":     protocol.EntryPlan,
	"error":         protocol.EntryError,
}

// changesSteps leaves out the events that only carry text in progress.
func changesSteps(eventType string, payload json.RawMessage) bool {
	subject, _, _ := strings.Cut(eventType, ".")
	if subject != "turn-item" {
		return subject == "run" || subject == "runtime-request"
	}
	var item struct {
		Type string `json:"type"`
	}
	return Decode(payload, &item) == nil && (entryKinds2[item.Type] != "" || item.Type == approvalItem)
}

func (d *detail2) Entries() []protocol.Entry {
	entries := messageEntries(d.Messages)
	approvals := map[string]item2{}
	for _, item := range d.Items {
		if item.Type == approvalItem && item.Native.ID != "" {
			approvals[item.Native.ID] = item
		}
	}
	for _, item := range d.Items {
		if entryKinds2[item.Type] == "" {
			continue
		}
		text := cmp.Or(
			host.Unwrap(item.Input),
			item.Markdown,
			host.Checklist(item.Steps),
			item.Failure.Message,
			strings.TrimSpace(item.FileName+"\n"+item.Diff),
		)
		entry := protocol.Entry{ID: item.ID, Role: "tool", Kind: entryKinds2[item.Type], Text: text, TurnID: item.RunID, CreatedAt: item.StartedAt}
		if stepKinds[item.Type] != "" {
			entry.StepResult = d.result(item, approvals[item.Native.ID])
		}
		entries = append(entries, entry)
	}
	return d.byOrdinal(byTime(entries))
}

// result takes the zero approval for a step that had none.
func (d *detail2) result(step, approval item2) protocol.StepResult {
	// A restart cancels the approval's item too, but leaves its request unresolved.
	answered := func(r request2) bool { return r.ID == approval.RequestID && r.Status == "resolved" }
	if approval.Status == "cancelled" && slices.ContainsFunc(d.Requests, answered) {
		return protocol.StepResult{Status: protocol.StepDeclined}
	}
	result := protocol.StepResult{Status: d.status(step), ExitCode: step.ExitCode, Output: step.Output}
	ranFrom := approval.CompletedAt
	if ranFrom == "" && step.Native.Driver != codexDriver { // whose steps bear the time at which their turn began
		ranFrom = step.StartedAt
	}
	if result.Status == protocol.StepCompleted || result.Status == protocol.StepFailed {
		result.DurationMS = between(ranFrom, step.CompletedAt)
	}
	return result
}

func (d *detail2) status(step item2) string {
	switch {
	case step.Status == "cancelled" || step.Status == "interrupted":
		return protocol.StepInterrupted
	case step.Status == "failed" || (step.ExitCode != nil && *step.ExitCode != 0):
		return protocol.StepFailed
	case step.Status == "completed":
		return protocol.StepCompleted
	case slices.ContainsFunc(d.Runs, func(r run2) bool { return r.ID == step.RunID && !runLives(r.Status) }):
		return protocol.StepInterrupted
	default:
		return protocol.StepRunning
	}
}

// byOrdinal follows T3's own order, since all of a turn may bear the time at which it began.
func (d *detail2) byOrdinal(entries []protocol.Entry) []protocol.Entry {
	// Places are twice the ordinals, which leaves room after each item.
	places := map[string]int64{}
	for _, item := range d.Items {
		places[item.MessageID] = cmp.Or(places[item.MessageID], 2*item.Ordinal)
		places[item.ID] = 2 * item.Ordinal
	}
	for _, m := range d.Messages {
		if _, mirrored := places[m.ID]; !mirrored {
			places[m.ID] = 2*d.lastItemBefore(m) + 1
		}
	}
	slices.SortStableFunc(entries, func(x, y protocol.Entry) int { return cmp.Compare(places[x.ID], places[y.ID]) })
	return entries
}

// lastItemBefore places a message that no item mirrors, such as a prompt that is queued:
// after all that had started by its time, and all that the runs before its own have done since.
func (d *detail2) lastItemBefore(m ChatMessage) (ordinal int64) {
	own := slices.IndexFunc(d.Runs, func(r run2) bool { return r.UserMessageID == m.ID })
	earlier := map[string]bool{}
	for _, run := range d.Runs[:max(own, 0)] {
		earlier[run.ID] = true
	}
	for _, item := range d.Items {
		if item.StartedAt <= m.CreatedAt || earlier[item.RunID] {
			ordinal = max(ordinal, item.Ordinal)
		}
	}
	return ordinal
}

func (d *detail2) verb(runID string) string {
	var newest string
	var files []string
	for _, item := range d.Items {
		if item.RunID == runID &&
			slices.Contains([]string{"command_execution", "file_change", "file_search", "web_search", "dynamic_tool", "todo_list"}, item.Type) {
			newest = cmp.Or(item.ToolName, item.Type)
			if item.FileName != "" {
				files = append(files, item.FileName)
			}
		}
	}
	return verbOf(files, newest)
}

func (d *detail2) doing(runID string) string {
	for _, item := range slices.Backward(d.Items) {
		if item.RunID == runID && item.Status == "running" && (stepKinds[item.Type] != "" || item.ToolName != "") {
			return host.Doing(cmp.Or(stepKinds[item.Type], protocol.EntryStep), cmp.Or(item.ToolName, item.FileName, host.Unwrap(item.Input)))
		}
	}
	return ""
}
