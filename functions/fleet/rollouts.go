package fleet

import (
	"context"

	"agentcontroller/shared/feature/updates"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/wire"
)

type rolloutList struct {
	Rollouts   []rollout.View `json:"rollouts"`
	NextCursor wire.String    `json:"nextCursor"`
}

func listRollouts(ctx context.Context, call *api.Call, _ api.NoBody) (rolloutList, error) {
	page, err := call.App.Updates.Rollouts(ctx, call.Caller.UserID, call.Page)
	return rolloutList{page.Items, page.NextCursor}, err
}

type rolloutReply struct {
	Rollout rollout.View `json:"rollout"`
}

func createRollout(ctx context.Context, call *api.Call, in rollout.Request) (rolloutReply, error) {
	view, err := call.App.Updates.CreateRollout(ctx, call.Caller.Actor, in)
	return rolloutReply{view}, err
}

func readRollout(ctx context.Context, call *api.Call, _ api.NoBody) (updates.RolloutDetail, error) {
	return call.App.Updates.Rollout(ctx, call.Caller.UserID, call.Param("rolloutId"), call.Page)
}

func actOnRollout(ctx context.Context, call *api.Call, in rollout.ActionRequest) (updates.RolloutDetail, error) {
	return call.App.Updates.ActOnRollout(ctx, call.Caller.Actor, call.Param("rolloutId"), in)
}
