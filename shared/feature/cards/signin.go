package cards

import (
	"context"

	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// noticeSignIns raises a card for each turn that fails because its model provider's sign-in has run out.
func (f *Feature) noticeSignIns(ctx context.Context, tx *table.Tx, change table.Change[thread.Row], now wire.Time) error {
	row := change.After
	failure, failed := tool.FailedSignIn(row.Record.Thread)
	if !failed {
		return nil
	}
	if known, was := tool.FailedSignIn(change.Before().Record.Thread); was && failure.Repeats(known.TurnID, known.MessageID) {
		return nil
	}
	// A turn that we did not see end is history, unless it has only just failed.
	before := threads.LatestTurn(change.Before())
	sawItEnd := change.Existed && (notification.Ending(before) == "" || before.TurnID != failure.TurnID)
	if !sawItEnd && !failure.Fresh(now) {
		return nil
	}
	noticed := tool.NoticedSignIn{EnvironmentID: row.EnvironmentID, ThreadKey: row.Record.Key, TurnID: failure.TurnID, MessageID: failure.MessageID, At: now}
	last, _, err := table.Find[tool.NoticedSignIn](ctx, tx, noticed.Key())
	if err == nil && !failure.Repeats(last.TurnID, last.MessageID) {
		tx.Put(noticed)
		f.raiseSignInCard(tx, row, failure.Provider.Name, failure.Provider.HowTo, now)
	}
	return err
}

// raiseSignInCard tells the owner that a thread's latest turn failed for want of a sign-in. tx must be storing that row.
func (f *Feature) raiseSignInCard(tx *table.Tx, row thread.Row, provider, howTo string, now wire.Time) {
	failed := row.Record.Thread
	place := tool.Place{UserID: row.UserID, EnvironmentID: row.EnvironmentID, ProjectID: failed.ProjectID, ThreadID: failed.ID}
	card := tool.NewCard(tool.RequestCard, tool.ForModel, place, tool.Slug(provider), provider, now)
	card.Intent = tool.Request{Purpose: tool.ForModel, Phase: tool.Requested, HowTo: howTo, TurnID: failed.LatestTurn.TurnID}
	tx.Put(card, card.Audit("requested", audit.Gateway(row.UserID), now))
}
