package cards

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
)

const cardPreviewBytes = 1000

// Waiting lists the pending cards.
func (f *Feature) Waiting(ctx context.Context, userID string) (core.Waiting, error) {
	pending, more, err := f.Pending(ctx, userID)
	since := func(listed tool.Listed) string { return listed.CreatedAt.String() }
	return core.Waiting{Items: core.WaitingItems(pending, since, f.cardItem), More: more}, err
}

func (f *Feature) cardItem(ctx context.Context, listed tool.Listed, whole bool) (core.InboxItem, error) {
	card, err := f.Get(ctx, listed.UserID, listed.Kind, listed.ID)
	item := core.InboxItem{
		Kind: card.Kind, ID: card.ID, Key: card.ID, EnvironmentID: card.EnvironmentID, ThreadID: card.ThreadID,
		Title: listed.Title, Detail: card.Detail(), Risk: thread.Risk{Level: "medium"}, CreatedAt: card.CreatedAt.String(),
	}
	if card.Kind == tool.RequestCard {
		item.Intent = new(card.IntentView())
		return item, err
	}
	item.Approval = new(card.ApprovalView())
	if !whole {
		item.Detail, item.Truncated = clip.Bytes(item.Detail, cardPreviewBytes)
	}
	item.Approval.Arguments = nil
	if card.Approval.Job != nil && card.Approval.Job.Policy.RequiresApproval {
		held := card.Approval.Job.Policy
		item.Risk = thread.Risk{Level: string(held.Risk), MatchedRule: held.MatchedRule, RiskReason: held.Reason}
	}
	return item, err
}

// PolledPrefix begins the keys of pending cards among an account's blockers.
const PolledPrefix = "card#"

// polledCard is a pending card's copy beside the account's blockers, so that one query of a poll finds both.
type polledCard struct{ tool.Listed }

func (c polledCard) Key() table.Key {
	return table.Key{Partition: thread.Blockers(c.UserID).Partition, Sort: PolledPrefix + c.Listed.Key().Sort}
}
