package t3

import (
	"cmp"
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

func (d *detail2) checkpoints() (ready []checkpoint) {
	for _, c := range d.Checkpoints {
		if c.Status == "ready" && c.Ordinal > 0 {
			ready = append(ready, checkpoint{turnID: c.RunID, count: c.Ordinal})
		}
	}
	return ready
}

func (d *detail2) entries() []protocol.Entry {
	entries := messageEntries(d.Messages)
	for _, item := range d.Items {
		kind := map[string]string{"command_execution": "command", "file_change": "file-change", "proposed_plan": "plan", "todo_list": "plan", "error": "error"}[item.Type]
		if kind != "" {
			text := cmp.Or(item.Input, item.Markdown, host.Checklist(item.Steps), item.Failure.Message, strings.TrimSpace(item.FileName+"\n"+item.Diff))
			entries = append(entries, protocol.Entry{ID: item.ID, Role: "tool", Kind: kind, Text: text, TurnID: item.RunID, CreatedAt: item.StartedAt})
		}
	}
	return d.byOrdinal(byTime(entries))
}

// byOrdinal follows T3's own order, since all of a turn may bear the time at which it began.
// A message that no item mirrors goes after those that had started by its time.
func (d *detail2) byOrdinal(entries []protocol.Entry) []protocol.Entry {
	ordinals := map[string]int64{}
	for _, item := range d.Items {
		ordinals[item.ID], ordinals[item.MessageID] = item.Ordinal, cmp.Or(ordinals[item.MessageID], item.Ordinal)
	}
	for _, m := range d.Messages {
		if _, mirrored := ordinals[m.ID]; mirrored {
			continue
		}
		for _, item := range d.Items {
			if item.StartedAt <= m.CreatedAt {
				ordinals[m.ID] = max(ordinals[m.ID], item.Ordinal)
			}
		}
	}
	slices.SortStableFunc(entries, func(x, y protocol.Entry) int { return cmp.Compare(ordinals[x.ID], ordinals[y.ID]) })
	return entries
}

func (d *detail2) verb(runID string) string {
	var newest string
	var files []string
	for _, item := range d.Items {
		if item.RunID == runID && slices.Contains([]string{"command_execution", "file_change", "file_search", "web_search", "dynamic_tool", "todo_list"}, item.Type) {
			if newest = cmp.Or(item.ToolName, item.Type); item.FileName != "" {
				files = append(files, item.FileName)
			}
		}
	}
	return verbOf(files, newest)
}
