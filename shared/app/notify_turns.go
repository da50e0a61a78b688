package app

import (
	"context"

	"agentcontroller/shared/command"
	"agentcontroller/shared/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/thread"
	"agentcontroller/shared/wire"
)

// promptEnds leaves out the ends that were somebody's own doing.
var promptEnds = map[command.Status]notification.Kind{
	command.Completed: notification.TurnCompleted, command.Failed: notification.TurnFailed, command.Unknown: notification.TurnUnknown,
}

func (n notifier) promptEnded(ctx context.Context, c command.Command, event notification.Event) error {
	if event.Kind = promptEnds[c.Status]; event.Kind == "" {
		return nil
	}
	if c.Result != nil && c.Result.RepliedAt != "" {
		reply := notification.ReportedReply{EnvironmentID: c.EnvironmentID, ThreadID: string(c.ThreadID), Digest: protocol.Key(c.Result.RepliedAt, c.Result.Response), At: n.now}
		last, _, err := table.Find[notification.ReportedReply](ctx, n.tx, reply.Key())
		if err != nil || last.Digest == reply.Digest {
			return err
		}
		n.tx.Put(reply)
	}
	_, err := n.raise(ctx, c.UserID, event)
	return err
}

func latestTurn(row thread.Row) *protocol.Turn {
	if row.Record.Thread == nil {
		return nil
	}
	return row.Record.Thread.LatestTurn
}

// threadChanged notices the end of a turn that was typed at the laptop. One of ours notifies through
// its command, and what a thread did before we first saw it is history.
func (n notifier) threadChanged(ctx context.Context, change table.Change[thread.Row]) error {
	row, turn := change.After, latestTurn(change.After)
	ending := notification.Ending(turn)
	if !change.Existed || ending == "" || turn.Origin != protocol.OriginLaptop {
		return nil
	}
	if before := latestTurn(change.Before()); notification.Ending(before) != "" && before.TurnID == turn.TurnID {
		return nil
	}
	_, err := n.raise(ctx, row.UserID, notification.Event{Kind: ending, EnvironmentID: wire.String(row.EnvironmentID), ThreadID: wire.String(row.Record.Thread.ID)})
	return err
}
