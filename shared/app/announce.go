package app

import (
	"context"

	"agentcontroller/shared/audit"
	"agentcontroller/shared/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// announceChanges turns what a commit stores into events.
func (a *App) announceChanges(_ context.Context, tx *table.Tx, now wire.Time) error {
	for _, change := range table.Changes[audit.Row](tx) {
		entry := change.After
		a.emit(tx, entry.UserID, feed.New("state.changed", map[string]any{"userId": entry.UserID, "changedAt": now, "summary": map[string]any{"latestAction": entry.Action}}))
	}
	return nil
}
