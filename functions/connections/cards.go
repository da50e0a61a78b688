package connections

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/cards"
	"agentcontroller/shared/feature/tools"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/wire"
)

func listCards[V any](ctx context.Context, call *api.Call, kind string, view func(tool.Card) V) (core.Page[V], error) {
	statuses := []string{tool.Pending, tool.Accepted, tool.Approved, tool.Used, tool.Rejected, tool.Expired, "all"}
	filter := cards.CardFilter{Status: cmp.Or(strings.ToLower(call.Query("status")), tool.Pending), ThreadID: call.Query("threadId")}
	if !slices.Contains(statuses, filter.Status) {
		return core.Page[V]{}, fault.Field("status", "must be one of %s", strings.Join(statuses, ", "))
	}
	return cards.List(ctx, call.App.Cards, call.Caller.UserID, kind, filter, call.Page, view)
}

type intentList struct {
	Intents    []tool.IntentView `json:"intents"`
	NextCursor wire.String       `json:"nextCursor"`
}

func listIntents(ctx context.Context, call *api.Call, _ api.NoBody) (intentList, error) {
	page, err := listCards(ctx, call, tool.RequestCard, tool.Card.IntentView)
	return intentList{page.Items, page.NextCursor}, err
}

type connectionIntentReply struct {
	Intent    tool.IntentView `json:"intent"`
	Duplicate bool            `json:"duplicate,omitempty" doc:"An earlier request did this; the agent is not told again."`
}

func readIntent(ctx context.Context, call *api.Call, _ api.NoBody) (connectionIntentReply, error) {
	card, err := call.App.Cards.Get(ctx, call.Caller.UserID, tool.RequestCard, call.Param("intentId"))
	return connectionIntentReply{Intent: card.IntentView()}, err
}

func setupOptions(ctx context.Context, call *api.Call, _ api.NoBody) (tools.SetupOptions, error) {
	return call.App.Tools.SetupOptions(ctx, call.Caller.UserID, call.Param("intentId"))
}

type providerChoice struct {
	Provider wire.String `json:"provider"`
}

func chooseProvider(ctx context.Context, call *api.Call, in providerChoice) (connectionIntentReply, error) {
	card, err := call.App.Tools.ChooseAggregator(ctx, call.Caller.Actor, call.Param("intentId"), in.Provider)
	return connectionIntentReply{Intent: card.IntentView()}, err
}

func completeIntent(ctx context.Context, call *api.Call, in tools.Completion) (connectionIntentReply, error) {
	out, err := call.App.Tools.CompleteRequest(ctx, call.Caller, call.Param("intentId"), in)
	return connectionIntentReply{out.IntentView(), out.Duplicate}, err
}

type rejection struct {
	Reason wire.String `json:"reason,omitempty" doc:"For the agent. At most 2,000 characters."`
}

func declineIntent(ctx context.Context, call *api.Call, in rejection) (connectionIntentReply, error) {
	out, err := call.App.Cards.Reject(ctx, call.Caller, tool.RequestCard, call.Param("intentId"), in.Reason)
	return connectionIntentReply{out.IntentView(), out.Duplicate}, err
}

type toolApprovalList struct {
	Approvals  []tool.ApprovalView `json:"approvals"`
	NextCursor wire.String         `json:"nextCursor"`
}

func listApprovals(ctx context.Context, call *api.Call, _ api.NoBody) (toolApprovalList, error) {
	page, err := listCards(ctx, call, tool.ApprovalCard, tool.Card.ApprovalView)
	return toolApprovalList{page.Items, page.NextCursor}, err
}

type toolApprovalReply struct {
	Approval  tool.ApprovalView `json:"approval"`
	Duplicate bool              `json:"duplicate,omitempty" doc:"An earlier request did this; the agent is not told again."`
}

func readApproval(ctx context.Context, call *api.Call, _ api.NoBody) (toolApprovalReply, error) {
	card, err := call.App.Cards.Get(ctx, call.Caller.UserID, tool.ApprovalCard, call.Param("approvalId"))
	return toolApprovalReply{Approval: card.ApprovalView()}, err
}

func approve(ctx context.Context, call *api.Call, _ api.NoBody) (toolApprovalReply, error) {
	out, err := call.App.Tools.ApproveTool(ctx, call.Caller, call.Param("approvalId"))
	return toolApprovalReply{out.ApprovalView(), out.Duplicate}, err
}

func reject(ctx context.Context, call *api.Call, in rejection) (toolApprovalReply, error) {
	out, err := call.App.Cards.Reject(ctx, call.Caller, tool.ApprovalCard, call.Param("approvalId"), in.Reason)
	return toolApprovalReply{out.ApprovalView(), out.Duplicate}, err
}
