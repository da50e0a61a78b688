package app

import (
	"context"
	"net/url"

	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol/clip"
)

const cardPreviewBytes = 1000

func (a *App) cardItem(ctx context.Context, listed tool.Listed, whole bool) (InboxItem, error) {
	card, err := a.Card(ctx, listed.UserID, listed.Kind, listed.ID)
	item := InboxItem{
		Kind: card.Kind, ID: card.ID, Key: card.ID, EnvironmentID: card.EnvironmentID, ThreadID: card.ThreadID,
		Title: listed.Title, Detail: card.Detail(), Risk: thread.Risk{Level: "medium"}, CreatedAt: card.CreatedAt.String(),
	}
	if card.Kind == tool.IntentCard {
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

// HandoverCard is a connection intent or a tool approval on a device, which shows the way to it for a phone.
type HandoverCard struct {
	Kind          string `json:"kind" enum:"connection,tool"`
	ID            string `json:"id"`
	EnvironmentID string `json:"environmentId"`
	ThreadID      string `json:"threadId"`
	Title         string `json:"title"`
	QRPayload     string `json:"qrPayload" doc:"Opens the card in the console. It holds no credential."`
}

func handoverCard(listed tool.Listed, baseURL string) HandoverCard {
	return HandoverCard{listed.Kind, listed.ID, listed.EnvironmentID, listed.ThreadID, listed.Title, baseURL + "/#/?card=" + url.QueryEscape(listed.ID)}
}
