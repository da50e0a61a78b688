package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/command"
	"agentcontroller/shared/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/thread"
	"agentcontroller/shared/wire"
)

// maxRunningSearched bounds the search for a thread's prompt among its laptop's.
const maxRunningSearched = 200

// promptEnds leaves out the ends that were somebody's own doing.
var promptEnds = map[command.Status]notification.Kind{
	command.Completed: notification.TurnCompleted, command.Failed: notification.TurnFailed, command.Unknown: notification.TurnUnknown,
}

func (n notifier) promptEnded(ctx context.Context, c command.Command, event notification.Event) error {
	if reachedT3 := c.Metrics.DispatchDurationMs != nil; reachedT3 {
		scope := thread.Scope{UserID: c.UserID, EnvironmentID: c.EnvironmentID}
		turns, turnsErr := n.turns(ctx, c.EnvironmentID, string(c.ThreadID))
		row, _, err := table.Find[thread.Row](ctx, n.Table, scope.LiveKey(protocol.KindThread, protocol.Key(string(c.ThreadID))))
		turns, news := turns.PromptEnded(replyOf(c), latestTurn(row), n.now)
		if err := cmp.Or(turnsErr, err); err != nil || !news {
			return err
		}
		n.tx.Put(turns)
	}
	if event.Kind = promptEnds[c.Status]; event.Kind == "" {
		return nil
	}
	_, err := n.raise(ctx, c.UserID, event)
	return err
}

func replyOf(c command.Command) string {
	if c.Result == nil || c.Result.RepliedAt == "" {
		return ""
	}
	return protocol.Key(c.Result.RepliedAt, c.Result.Response)
}

func latestTurn(row thread.Row) *protocol.Turn {
	if row.Record.Thread == nil {
		return nil
	}
	return row.Record.Thread.LatestTurn
}

// threadChanged notices the end of a turn that was typed at the laptop. What a thread did before we first saw it is history.
func (n notifier) threadChanged(ctx context.Context, change table.Change[thread.Row]) error {
	row, turn := change.After, latestTurn(change.After)
	ending := notification.Ending(turn)
	if !change.Existed || ending == "" {
		return nil
	}
	if before := latestTurn(change.Before()); notification.Ending(before) != "" && before.TurnID == turn.TurnID {
		return nil
	}
	threadID := row.Record.Thread.ID
	// The order of these reads matters: an outcome that lands between them changes the first, and so fails this commit.
	turns, turnsErr := n.turns(ctx, row.EnvironmentID, threadID)
	underWay, err := n.promptUnderWay(ctx, row.EnvironmentID, threadID)
	turns, news := turns.TurnEnded(turn.TurnID, underWay, n.now)
	n.tx.Put(turns)
	if err := cmp.Or(turnsErr, err); err != nil || !news {
		return err
	}
	_, err = n.raise(ctx, row.UserID, notification.Event{Kind: ending, EnvironmentID: wire.String(row.EnvironmentID), ThreadID: wire.String(threadID)})
	return err
}

func (n notifier) turns(ctx context.Context, environmentID, threadID string) (notification.Turns, error) {
	turns, _, err := table.Find[notification.Turns](ctx, n.tx, notification.Turns{EnvironmentID: environmentID, ThreadID: threadID}.Key())
	turns.EnvironmentID, turns.ThreadID = environmentID, threadID
	return turns, err
}

// promptUnderWay reports whether T3 may have a prompt of ours on the thread.
// A prompt moves from its lane to the running list, so looking in that order misses none.
func (n notifier) promptUnderWay(ctx context.Context, environmentID, threadID string) (bool, error) {
	lane := command.Lane{EnvironmentID: environmentID, ThreadKey: protocol.Key(threadID)}
	if first, _, err := firstInLane(ctx, n.Table, lane); err != nil || (first.Prompt && first.Posted()) {
		return err == nil, err
	}
	query := command.RunningIn(environmentID)
	query.Limit = maxRunningSearched
	page, err := n.Table.Query(ctx, query)
	for _, item := range page.Items {
		running, decodeErr := table.Decode[command.Running](item)
		c, _, err := commands.find(ctx, n.Table, running.CommandID)
		if err := cmp.Or(decodeErr, err); err != nil || string(c.ThreadID) == threadID {
			return err == nil, err
		}
	}
	return false, err
}
