package app

import (
	"cmp"
	"context"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// followCards keeps all that follows from a card in its commit: its thread's record, the pending list, the notification and the events.
func (a *App) followCards(ctx context.Context, tx *table.Tx, now wire.Time) error {
	for _, change := range table.Changes[tool.Connection](tx) {
		a.emit(tx, change.After.UserID, feed.New("connections.changed", map[string]any{"connectionId": change.After.ID}))
	}
	if err := onChanges(ctx, tx, func(ctx context.Context, change table.Change[thread.Row]) error {
		return a.noticeOutdated(ctx, tx, change, now)
	}); err != nil {
		return err
	}
	return onChanges(ctx, tx, notifier{App: a, tx: tx, now: now}.cardChanged)
}

func (n notifier) cardChanged(ctx context.Context, change table.Change[tool.Card]) error {
	card := change.After
	before := change.Before()
	n.emit(n.tx, card.UserID, inboxChanged(card.Kind, card.ID, card.EnvironmentID, card.ThreadID, card.Status)...)
	if card.Status == before.Status {
		return nil
	}
	asks, err := n.readAsks(ctx, n.tx, card.Place())
	if err != nil {
		return err
	}
	asks.Note(card, n.now)
	n.tx.Put(asks)
	cause := notification.Cause{UserID: card.UserID, Name: card.ID}
	if card.Status != tool.Pending {
		n.tx.Delete(ctx, card.Listed().Key())
		n.tx.Delete(ctx, polledCard{card.Listed()}.Key())
		if err := n.settle(ctx, cause); err != nil {
			return err
		}
		return n.followProcessCard(ctx, n.tx, card, n.now)
	}
	n.tx.Put(card.Listed(), polledCard{card.Listed()})
	event := notification.Event{Kind: notification.ConnectionRequired, EnvironmentID: wire.String(card.EnvironmentID), ThreadID: wire.String(card.ThreadID), InboxKey: card.ID}
	if card.Approval.Job != nil {
		event.Kind = notification.JobApprovalRequired
	} else if card.Kind == tool.ApprovalCard {
		event.Kind = notification.ToolApprovalRequired
	} else if card.Intent.Purpose == tool.ForModel {
		event.Kind = notification.SignInRequired
	}
	return n.raiseFor(ctx, cause, event)
}

// noticeOutdated has a thread's cards looked at once it has ended, or has gone on from a failed turn.
func (a *App) noticeOutdated(ctx context.Context, tx *table.Tx, change table.Change[thread.Row], now wire.Time) error {
	row := change.After
	if row.Record.Kind != protocol.KindThread {
		return nil
	}
	was := latestTurn(change.Before())
	is := cmp.Or(latestTurn(row), &protocol.Turn{})
	_, wasSignedOut := tool.FailedSignIn(change.Before().Record.Thread)
	if !row.Record.Gone() && (was == nil || (was.State != "error" && !wasSignedOut) || was.TurnID == is.TurnID) {
		return nil
	}
	key := tool.NoAsks(row.EnvironmentID, row.Record.Key).Key()
	_, asked, err := table.Find[tool.Asks](ctx, tx, key)
	tx.Guard(key)
	if asked {
		a.cleanUpAfter(tx, work.NewCleanup(work.AfterThread, row.UserID, row.EnvironmentID, now))
	}
	return err
}

// raiseSignInCard tells the owner that a thread's latest turn failed for want of a sign-in. tx must be storing that row.
func (a *App) raiseSignInCard(tx *table.Tx, row thread.Row, provider, howTo string, now wire.Time) {
	failed := row.Record.Thread
	place := tool.Place{UserID: row.UserID, EnvironmentID: row.EnvironmentID, ProjectID: failed.ProjectID, ThreadID: failed.ID}
	card := tool.NewCard(tool.IntentCard, tool.ForModel, place, tool.Slug(provider), provider, now)
	card.Intent = tool.Intent{Purpose: tool.ForModel, Phase: tool.Requested, HowTo: howTo, TurnID: failed.LatestTurn.TurnID}
	tx.Put(card, card.Audit("requested", audit.Gateway(row.UserID), now))
}
