package dialect

import (
	"cmp"
	"slices"
	"time"

	"agentcontroller/shared/protocol"
)

// T3's names for a command and a change to files, on both protocols.
const (
	commandItem    = "command_execution"
	fileChangeItem = "file_change"
)

var stepKinds = map[string]string{commandItem: protocol.EntryCommand, fileChangeItem: protocol.EntryFileChange}

// between returns the milliseconds from one of T3's times to another, or nil if it lacks one.
func between(from, to string) *int64 {
	start, startErr := time.Parse(time.RFC3339, from)
	end, endErr := time.Parse(time.RFC3339, to)
	if startErr != nil || endErr != nil || end.Before(start) {
		return nil
	}
	return new(end.Sub(start).Milliseconds())
}

func messageEntries(messages []ChatMessage) (entries []protocol.Entry) {
	for _, m := range messages {
		entries = append(entries, protocol.Entry{
			ID: m.ID, Role: m.Role, Kind: "message", Text: m.Text, Streaming: m.Streaming, TurnID: cmp.Or(m.TurnID, m.RunID), CreatedAt: m.CreatedAt,
		})
	}
	return entries
}

func byTime(entries []protocol.Entry) []protocol.Entry {
	slices.SortStableFunc(entries, func(x, y protocol.Entry) int { return cmp.Compare(x.CreatedAt, y.CreatedAt) })
	return entries
}
