package app

import (
	"context"

	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// noticeSignIns raises a card for each turn that fails because its model provider's sign-in has run out.
func (a *App) noticeSignIns(ctx context.Context, tx *table.Tx, now wire.Time) error {
	return onChanges(ctx, tx, func(ctx context.Context, change table.Change[thread.Row]) error {
		row := change.After
		failure, failed := tool.FailedSignIn(row.Record.Thread)
		if !failed {
			return nil
		}
		if known, was := tool.FailedSignIn(change.Before().Record.Thread); was && failure.Repeats(known.TurnID, known.MessageID) {
			return nil
		}
		// A turn that we did not see end is history, unless it has only just failed.
		before := latestTurn(change.Before())
		sawItEnd := change.Existed && (notification.Ending(before) == "" || before.TurnID != failure.TurnID)
		if !sawItEnd && !failure.Fresh(now) {
			return nil
		}
		noticed := tool.NoticedSignIn{EnvironmentID: row.EnvironmentID, ThreadKey: row.Record.Key, TurnID: failure.TurnID, MessageID: failure.MessageID, At: now}
		last, _, err := table.Find[tool.NoticedSignIn](ctx, tx, noticed.Key())
		if err == nil && !failure.Repeats(last.TurnID, last.MessageID) {
			tx.Put(noticed)
			a.raiseSignInCard(tx, row, failure.Provider.Name, failure.Provider.HowTo, now)
		}
		return err
	})
}
