package commands

import (
	"cmp"
	"context"
	"slices"

	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/logs"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

func (f *Feature) announceCommand(_ context.Context, tx *table.Tx, change table.Change[command.Command], now wire.Time) error {
	f.feeds.EmitLater(tx, change.After.UserID, func() []feed.Event { return commandEvents(change, now) })
	return nil
}

func commandEvents(change table.Change[command.Command], now wire.Time) (events []feed.Event) {
	c := change.After
	was := change.Before().Status
	about := func(name string, data map[string]any) feed.Event {
		data["commandId"] = c.ID
		data["environmentId"] = c.EnvironmentID
		data["threadId"] = c.ThreadID
		data["observedAt"] = now
		return feed.New(name, data)
	}
	events = append(events, about("command.updated", map[string]any{"status": c.Status}))
	if c.Status == command.Held {
		events = append(events, feeds.InboxChanged(KindHold, c.ID, c.EnvironmentID, string(c.ThreadID), thread.Pending)...)
	} else if was == command.Held {
		events = append(events, feeds.InboxChanged(KindHold, c.ID, c.EnvironmentID, string(c.ThreadID), thread.Resolved)...)
	}
	if c.Intent.Unblocks() && !c.QueuedAt.IsZero() {
		verdict := ViewVerdict(c)
		name := map[string]string{command.TypeApproval: "t3.approval.decided", command.TypeAnswer: "t3.user-input.answered"}[c.Intent.Type]
		data := map[string]any{
			"requestId":   verdict.RequestID,
			"decision":    wire.String(verdict.Decision),
			"answersHash": wire.String(verdict.AnswersHash),
			"status":      verdict.Status,
		}
		events = append(events, about(name, data).To(feed.Audience{}))
	}
	if c.Status.Final() && !c.QueuedAt.IsZero() && c.Intent.Method() == protocol.MethodPrompt {
		data := map[string]any{"status": c.Status, "reason": wire.String(c.Result.Reason), "source": "stream"}
		events = append(events, about("command.reconciled", data).To(feed.Audience{EnvironmentID: c.EnvironmentID, ThreadID: string(c.ThreadID)}))
	}
	return events
}

const runningPerReadUnit = 10

// promptEnds leaves out the ends that were somebody's own doing.
var promptEnds = map[command.Status]notification.Kind{
	command.Completed: notification.TurnCompleted, command.Failed: notification.TurnFailed, command.Unknown: notification.TurnUnknown,
}

func (f *Feature) promptEnded(ctx context.Context, tx *table.Tx, c command.Command, event notification.Event, now wire.Time) error {
	event.Kind = promptEnds[c.Status]
	if event.Kind == "" {
		return nil
	}
	if c.Result != nil && c.Result.RepliedAt != "" {
		reply := notification.ReportedReply{
			EnvironmentID: c.EnvironmentID,
			ThreadID:      string(c.ThreadID),
			Digest:        protocol.Key(c.Result.RepliedAt, c.Result.Response),
			At:            now,
		}
		// In this order, a prompt that ends meanwhile is either seen or has left its reply.
		shared, err := f.othersUnderWay(ctx, c)
		if err != nil {
			return err
		}
		last, _, err := table.Find[notification.ReportedReply](ctx, tx, reply.Key())
		if err != nil || last.Digest == reply.Digest {
			return err
		}
		if shared {
			tx.Put(reply)
		}
	}
	_, err := f.notify.Raise(ctx, tx, c.UserID, event, now)
	return err
}

// othersUnderWay reports whether another prompt may yet end with the same reply.
func (f *Feature) othersUnderWay(ctx context.Context, c command.Command) (bool, error) {
	if _, queued, err := table.Find[command.Lane](ctx, f.Table, c.Lane().Key()); queued || err != nil {
		return true, err
	}
	query := command.RunningIn(c.EnvironmentID)
	query.Limit = runningPerReadUnit
	running, next, err := table.ReadPage[command.Running](ctx, f.Table, query)
	return next != "" || slices.ContainsFunc(running, func(r command.Running) bool {
		return r.CommandID != c.ID && (r.ThreadKey == "" || r.ThreadKey == c.Lane().ThreadKey)
	}), err
}

// logCommands logs each new status under the request that made the command, whichever function stores it.
func (f *Feature) logCommands(_ context.Context, tx *table.Tx, _ wire.Time) error {
	for _, change := range table.Changes[command.Command](tx) {
		c := change.After
		was := change.Before().Status
		if c.Status == was {
			continue
		}
		fields := []any{"command", c.ID, "status", c.Status, "intent", c.Intent.Type, "environment", c.EnvironmentID}
		if was == "" {
			fields = append(fields, logs.CommandsAccepted.Of(1))
		}
		if took := c.Metrics.DispatchDurationMs; was == command.Queued && took != nil {
			fields = append(fields, logs.DispatchTime.Of(*took))
		}
		if metric, counted := map[command.Status]logs.Metric{command.Failed: logs.CommandsFailed, command.Unknown: logs.CommandsUnknown}[c.Status]; counted {
			fields = append(fields, metric.Of(1))
		}
		tx.After(func(ctx context.Context) {
			f.Log.InfoContext(logs.WithRequest(ctx, cmp.Or(c.TraceID, logs.Request(ctx))), "command", fields...)
		})
	}
	return nil
}

func (f *Feature) notifyOfCommand(ctx context.Context, tx *table.Tx, change table.Change[command.Command], now wire.Time) error {
	c := change.After
	was := command.Status("")
	if change.Existed {
		was = change.Before().Status
	}
	event := notification.Event{Kind: notification.HoldRaised, EnvironmentID: wire.String(c.EnvironmentID), ThreadID: c.ThreadID, CommandID: wire.String(c.ID)}
	hold := notification.Cause{UserID: c.UserID, Name: c.ID}
	switch {
	case was == c.Status:
		return nil
	case c.Status == command.Held:
		event.InboxKey = HoldKey(c)
		return f.notify.RaiseFor(ctx, tx, hold, event, now)
	case was == command.Held:
		if err := f.notify.Settle(ctx, tx, hold, now); err != nil {
			return err
		}
	}
	switch {
	case c.Status.Final() && c.Intent.Method() == protocol.MethodPrompt:
		return f.promptEnded(ctx, tx, c, event, now)
	case change.Existed && c.WentAmiss(): // one that failed as it was made got that as its reply
		if needless, err := answeredInTerminal(ctx, tx, c); needless || err != nil {
			return err
		}
		event.Kind = notification.CommandFailed
		_, err := f.notify.Raise(ctx, tx, c.UserID, event, now)
		return err
	}
	return nil
}
