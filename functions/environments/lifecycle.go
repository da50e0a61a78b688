package environments

import (
	"context"

	"agentcontroller/shared/app"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/wire"
)

type environmentReply struct {
	Environment environment.View `json:"environment"`
}

func addDirect(ctx context.Context, call *api.Call, in app.DirectRequest) (environmentReply, error) {
	view, err := call.App.AddDirect(ctx, call.Caller.Actor, in)
	return environmentReply{view}, err
}

func redeem(ctx context.Context, call *api.Call, in app.RedeemRequest) (app.Redemption, error) {
	return call.App.Redeem(ctx, in)
}

func change(ctx context.Context, call *api.Call, in app.DirectRequest) (environmentReply, error) {
	view, err := call.App.ChangeEnvironment(ctx, call.Caller.Actor, call.Param("environmentId"), in)
	return environmentReply{view}, err
}

type removeRequest struct {
	ConfirmationLabel wire.String `json:"confirmationLabel,omitempty" doc:"The environment's label. Required when a device, action or macro is set to it."`
}

func remove(ctx context.Context, call *api.Call, in removeRequest) (app.Removal, error) {
	return call.App.ArchiveEnvironment(ctx, call.Caller.Actor, call.Param("environmentId"), &in.ConfirmationLabel)
}

func archive(ctx context.Context, call *api.Call, _ api.NoBody) (app.Removal, error) {
	return call.App.ArchiveEnvironment(ctx, call.Caller.Actor, call.Param("environmentId"), nil)
}

func restore(ctx context.Context, call *api.Call, _ api.NoBody) (environmentReply, error) {
	view, err := call.App.RestoreEnvironment(ctx, call.Caller.Actor, call.Param("environmentId"))
	return environmentReply{view}, err
}

type dependenciesReply struct {
	EnvironmentID string           `json:"environmentId"`
	Dependencies  app.Dependencies `json:"dependencies"`
	Counts        dependencyCounts `json:"counts"`
}

type dependencyCounts struct {
	Devices    int `json:"devices"`
	Actions    int `json:"actions"`
	Macros     int `json:"macros"`
	Onboarding int `json:"onboarding"`
}

func dependencies(ctx context.Context, call *api.Call, _ api.NoBody) (dependenciesReply, error) {
	id := call.Param("environmentId")
	found, err := call.App.Dependencies(ctx, call.Caller.UserID, id)
	counts := dependencyCounts{Devices: len(found.Devices), Actions: len(found.Actions), Macros: len(found.Macros)}
	if found.Onboarding {
		counts.Onboarding = 1
	}
	return dependenciesReply{id, found, counts}, err
}
