package cards

import (
	"cmp"
	"context"

	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// listCard keeps a thread's record of its cards, and the lists of those that are pending.
func (f *Feature) listCard(ctx context.Context, tx *table.Tx, change table.Change[tool.Card], now wire.Time) error {
	card := change.After
	if card.Status == change.Before().Status {
		return nil
	}
	asks, err := f.ReadAsks(ctx, tx, card.Place())
	if err != nil {
		return err
	}
	asks.Note(card, now)
	tx.Put(asks)
	if card.Status == tool.Pending {
		tx.Put(card.Listed(), polledCard{card.Listed()})
	} else {
		tx.Delete(ctx, card.Listed().Key())
		tx.Delete(ctx, polledCard{card.Listed()}.Key())
	}
	return nil
}

func (f *Feature) notifyOfCard(ctx context.Context, tx *table.Tx, change table.Change[tool.Card], now wire.Time) error {
	card := change.After
	if card.Status == change.Before().Status {
		return nil
	}
	cause := notification.Cause{UserID: card.UserID, Name: card.ID}
	if card.Status != tool.Pending {
		return f.notify.Settle(ctx, tx, cause, now)
	}
	event := notification.Event{
		Kind:          notification.ConnectionRequired,
		EnvironmentID: wire.String(card.EnvironmentID),
		ThreadID:      wire.String(card.ThreadID),
		InboxKey:      card.ID,
	}
	switch {
	case card.Approval.Job != nil:
		event.Kind = notification.JobApprovalRequired
	case card.Kind == tool.ApprovalCard:
		event.Kind = notification.ToolApprovalRequired
	case card.Intent.Purpose == tool.ForModel:
		event.Kind = notification.SignInRequired
	}
	return f.notify.RaiseFor(ctx, tx, cause, event, now)
}

func (f *Feature) announceCard(_ context.Context, tx *table.Tx, change table.Change[tool.Card], _ wire.Time) error {
	card := change.After
	f.feeds.Emit(tx, card.UserID, feeds.InboxChanged(card.Kind, card.ID, card.EnvironmentID, card.ThreadID, card.Status)...)
	return nil
}

// noticeOutdated has a thread's cards looked at once it has ended, or has gone on from a failed turn.
func (f *Feature) noticeOutdated(ctx context.Context, tx *table.Tx, change table.Change[thread.Row], now wire.Time) error {
	row := change.After
	if row.Record.Kind != protocol.KindThread {
		return nil
	}
	was := threads.LatestTurn(change.Before())
	is := cmp.Or(threads.LatestTurn(row), &protocol.Turn{})
	_, wasSignedOut := tool.FailedSignIn(change.Before().Record.Thread)
	if !row.Record.Gone() && (was == nil || (was.State != "error" && !wasSignedOut) || was.TurnID == is.TurnID) {
		return nil
	}
	key := tool.NoAsks(row.EnvironmentID, row.Record.Key).Key()
	_, asked, err := table.Find[tool.Asks](ctx, tx, key)
	tx.Guard(key)
	if asked {
		f.CleanUpAfter(tx, work.NewCleanup(work.AfterThread, row.UserID, row.EnvironmentID, now))
	}
	return err
}
