package controls

import (
	"context"
	"net/http"

	"agentcontroller/shared/feature/controls"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/wire"
)

type actionList struct {
	Actions    []controls.ListedAction `json:"actions"`
	NextCursor wire.String             `json:"nextCursor"`
}

func listActions(ctx context.Context, call *api.Call, _ api.NoBody) (actionList, error) {
	page, err := call.App.Controls.Actions(ctx, call.Caller.UserID, call.Page)
	return actionList{page.Items, page.NextCursor}, err
}

type actionReply struct {
	Action control.Action `json:"action"`
}

func createAction(ctx context.Context, call *api.Call, in control.ActionInput) (actionReply, error) {
	action, err := call.App.Controls.CreateAction(ctx, call.Caller.Actor, in)
	return actionReply{action}, err
}

func readAction(ctx context.Context, call *api.Call, _ api.NoBody) (actionReply, error) {
	action, err := call.App.Controls.Action(ctx, call.Caller.UserID, call.Param("actionId"))
	return actionReply{action}, err
}

func updateAction(ctx context.Context, call *api.Call, in control.ActionInput) (actionReply, error) {
	action, err := call.App.Controls.UpdateAction(ctx, call.Caller.Actor, call.Param("actionId"), in)
	return actionReply{action}, err
}

func deleteAction(ctx context.Context, call *api.Call, _ api.NoBody) (controls.DeletedAction, error) {
	return call.App.Controls.DeleteAction(ctx, call.Caller.Actor, call.Param("actionId"))
}

func runAction(ctx context.Context, call *api.Call, in controls.ActionRunRequest) (controls.RanAction, error) {
	out, err := call.App.Controls.RunAction(ctx, call.Caller, call.Param("actionId"), in, call.Delivery(ctx))
	if !out.GoesOn {
		call.Status = http.StatusOK
	}
	return out, err
}

type actionRunReply struct {
	controls.RanAction
	Action *control.Action `json:"action" doc:"Null when a repeat finds it deleted."`
}

func runOwnAction(ctx context.Context, call *api.Call, in controls.ActionRunRequest) (out actionRunReply, err error) {
	if action, err := call.App.Controls.Action(ctx, call.Caller.UserID, call.Param("actionId")); err == nil {
		out.Action = &action
	}
	out.RanAction, err = runAction(ctx, call, in)
	return out, err
}

type macroRunReply struct {
	Run control.RunView `json:"run"`
}

func readRun(ctx context.Context, call *api.Call, _ api.NoBody) (macroRunReply, error) {
	view, err := call.App.Controls.MacroRun(ctx, call.Caller, call.Param("runId"))
	return macroRunReply{view}, err
}
