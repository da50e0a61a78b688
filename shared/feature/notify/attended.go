package notify

import (
	"context"

	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// stillNews reports whether nobody has dealt with a delayed notification: its request still waits, or its turn is still the latest.
func (f *Feature) stillNews(ctx context.Context, userID string, n notification.View) (bool, error) {
	environmentID := string(n.EnvironmentID)
	if n.Kind.Blocks() {
		cause, _, err := table.Find[notification.Cause](ctx, f.Table, notification.BlockerCause(userID, environmentID, n.InboxKey).Key())
		return cause.NotificationID == n.ID, err
	}
	scope := thread.Scope{UserID: userID, EnvironmentID: environmentID}
	row, _, err := table.Find[thread.Row](ctx, f.Table, scope.LiveKey(protocol.KindThread, protocol.Key(string(n.ThreadID))))
	shown := row.Record.Thread
	return shown != nil && shown.LatestTurn != nil && shown.LatestTurn.TurnID == n.TurnID, err
}
