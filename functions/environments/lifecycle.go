package environments

import (
	"context"

	"agentcontroller/shared/feature/archive"
	"agentcontroller/shared/feature/machines"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/wire"
)

type environmentReply struct {
	Environment environment.View `json:"environment"`
}

func addDirect(ctx context.Context, call *api.Call, in machines.DirectRequest) (environmentReply, error) {
	view, err := call.App.Machines.AddDirect(ctx, call.Caller.Actor, in)
	return environmentReply{view}, err
}

func redeem(ctx context.Context, call *api.Call, in machines.RedeemRequest) (machines.Redemption, error) {
	return call.App.Machines.Redeem(ctx, in)
}

func change(ctx context.Context, call *api.Call, in machines.DirectRequest) (environmentReply, error) {
	view, err := call.App.Machines.Change(ctx, call.Caller.Actor, call.Param("environmentId"), in)
	return environmentReply{view}, err
}

type removeRequest struct {
	ConfirmationLabel wire.String `json:"confirmationLabel,omitempty" doc:"The environment's label. Required when a device, action or macro is set to it."`
}

func remove(ctx context.Context, call *api.Call, in removeRequest) (archive.Removal, error) {
	return call.App.Archive.Archive(ctx, call.Caller.Actor, call.Param("environmentId"), &in.ConfirmationLabel)
}

func archiveEnvironment(ctx context.Context, call *api.Call, _ api.NoBody) (archive.Removal, error) {
	return call.App.Archive.Archive(ctx, call.Caller.Actor, call.Param("environmentId"), nil)
}

func restore(ctx context.Context, call *api.Call, _ api.NoBody) (environmentReply, error) {
	view, err := call.App.Archive.Restore(ctx, call.Caller.Actor, call.Param("environmentId"))
	return environmentReply{view}, err
}

type dependenciesReply struct {
	EnvironmentID string               `json:"environmentId"`
	Dependencies  archive.Dependencies `json:"dependencies"`
	Counts        dependencyCounts     `json:"counts"`
}

type dependencyCounts struct {
	Devices    int `json:"devices"`
	Actions    int `json:"actions"`
	Macros     int `json:"macros"`
	Onboarding int `json:"onboarding"`
}

func dependencies(ctx context.Context, call *api.Call, _ api.NoBody) (dependenciesReply, error) {
	id := call.Param("environmentId")
	found, err := call.App.Archive.Dependencies(ctx, call.Caller.UserID, id)
	counts := dependencyCounts{Devices: len(found.Devices), Actions: len(found.Actions), Macros: len(found.Macros)}
	if found.Onboarding {
		counts.Onboarding = 1
	}
	return dependenciesReply{id, found, counts}, err
}
