package connections

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentcontroller/shared/app"
	"agentcontroller/shared/fault"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/wire"
)

func listCards[V any](ctx context.Context, call *api.Call, kind string, view func(tool.Card) V) (app.Page[V], error) {
	statuses := []string{tool.Pending, tool.Accepted, tool.Approved, tool.Used, tool.Rejected, tool.Expired, "all"}
	filter := app.CardFilter{Status: cmp.Or(strings.ToLower(call.Query("status")), tool.Pending), ThreadID: call.Query("threadId")}
	if !slices.Contains(statuses, filter.Status) {
		return app.Page[V]{}, fault.Field("status", "must be one of %s", strings.Join(statuses, ", "))
	}
	return app.ListCards(ctx, call.App, call.Caller.UserID, kind, filter, call.Page, view)
}

type intentList struct {
	Intents    []tool.IntentView `json:"intents"`
	NextCursor wire.String       `json:"nextCursor"`
}

func listIntents(ctx context.Context, call *api.Call, _ api.NoBody) (intentList, error) {
	page, err := listCards(ctx, call, tool.IntentCard, tool.Card.IntentView)
	return intentList{page.Items, page.NextCursor}, err
}

type connectionIntentReply struct {
	Intent    tool.IntentView `json:"intent"`
	Duplicate bool            `json:"duplicate,omitempty" doc:"An earlier request did this; the agent is not told again."`
}

func readIntent(ctx context.Context, call *api.Call, _ api.NoBody) (connectionIntentReply, error) {
	card, err := call.App.Card(ctx, call.Caller.UserID, tool.IntentCard, call.Param("intentId"))
	return connectionIntentReply{Intent: card.IntentView()}, err
}

func setupOptions(ctx context.Context, call *api.Call, _ api.NoBody) (app.SetupOptions, error) {
	return call.App.SetupOptions(ctx, call.Caller.UserID, call.Param("intentId"))
}

type providerChoice struct {
	Provider wire.String `json:"provider"`
}

func chooseProvider(ctx context.Context, call *api.Call, in providerChoice) (connectionIntentReply, error) {
	card, err := call.App.ChooseProvider(ctx, call.Caller.Actor, call.Param("intentId"), in.Provider)
	return connectionIntentReply{Intent: card.IntentView()}, err
}

func completeIntent(ctx context.Context, call *api.Call, in app.Completion) (connectionIntentReply, error) {
	out, err := call.App.CompleteIntent(ctx, call.Caller, call.Param("intentId"), in)
	return connectionIntentReply{out.IntentView(), out.Duplicate}, err
}

type rejection struct {
	Reason wire.String `json:"reason,omitempty" doc:"For the agent. At most 2,000 characters."`
}

func declineIntent(ctx context.Context, call *api.Call, in rejection) (connectionIntentReply, error) {
	out, err := call.App.RejectCard(ctx, call.Caller, tool.IntentCard, call.Param("intentId"), in.Reason)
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
	card, err := call.App.Card(ctx, call.Caller.UserID, tool.ApprovalCard, call.Param("approvalId"))
	return toolApprovalReply{Approval: card.ApprovalView()}, err
}

func approve(ctx context.Context, call *api.Call, _ api.NoBody) (toolApprovalReply, error) {
	out, err := call.App.ApproveTool(ctx, call.Caller, call.Param("approvalId"))
	return toolApprovalReply{out.ApprovalView(), out.Duplicate}, err
}

func reject(ctx context.Context, call *api.Call, in rejection) (toolApprovalReply, error) {
	out, err := call.App.RejectCard(ctx, call.Caller, tool.ApprovalCard, call.Param("approvalId"), in.Reason)
	return toolApprovalReply{out.ApprovalView(), out.Duplicate}, err
}
