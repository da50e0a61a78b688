package t3

import (
	"cmp"
	"slices"

	"agentcontroller/shared/protocol"
)

func messageEntries(messages []message) (entries []protocol.Entry) {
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
