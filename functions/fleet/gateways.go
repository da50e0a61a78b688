package fleet

import (
	"context"
	"net/http"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

func gatewayRoutes() []api.Route {
	read := api.Scope(account.Read)
	admin := api.Scope(account.Admin)
	return []api.Route{
		{
			Pattern: "GET /v1/gateway-profiles", Summary: "List the addresses that devices can be moved to",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(listGatewayProfiles),
		},
		{
			Pattern: "POST /v1/gateway-profiles", Summary: "Save a gateway profile",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: []int{http.StatusCreated}, Handler: api.Create(createGatewayProfile),
		},
		{
			Pattern: "GET /v1/gateway-profiles/{gatewayProfileId}", Summary: "Read a gateway profile",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readGatewayProfile),
		},
		{
			Pattern: "PUT /v1/gateway-profiles/{gatewayProfileId}", Summary: "Change the given keys of a gateway profile",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(updateGatewayProfile),
		},
		{
			Pattern: "DELETE /v1/gateway-profiles/{gatewayProfileId}", Summary: "Delete a gateway profile that no device uses",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(deleteGatewayProfile),
		},
		{
			Pattern: "GET /v1/devices/{deviceId}/gateway", Summary: "Read which address a device uses",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readGateway),
		},
		{
			Pattern: "PUT /v1/devices/{deviceId}/gateway", Summary: "Ask a device to move to a gateway profile",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(stageGateway),
		},
		{
			Pattern: "POST /v1/devices/{deviceId}/gateway/rollback", Summary: "Call a device's move off, or ask it to move back",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(rollBackGateway),
		},
		{
			Pattern: "GET /v1/device/gateway", Summary: "Read this device's gateway profiles and selection",
			Caller: api.Device, Rate: ratelimit.DeviceRead, QueryCredentials: true, Handler: api.Handle(ownGateway),
		},
		{
			Pattern: "POST /v1/device/gateway/switch", Summary: "Report on this device's move",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, Handler: api.Handle(reportGateway),
		},
	}
}

type gatewayProfileList struct {
	Profiles []device.GatewayProfile `json:"profiles" doc:"At most five, oldest first."`
}

func listGatewayProfiles(ctx context.Context, call *api.Call, _ api.NoBody) (gatewayProfileList, error) {
	saved, err := call.App.Devices.GatewayProfiles(ctx, call.Caller.UserID)
	return gatewayProfileList{saved.Profiles}, err
}

type gatewayProfileReply struct {
	Profile device.GatewayProfile `json:"profile"`
	Deleted bool                  `json:"deleted,omitempty"`
}

func createGatewayProfile(ctx context.Context, call *api.Call, in device.GatewayProfileInput) (gatewayProfileReply, error) {
	profile, err := call.App.Devices.CreateGatewayProfile(ctx, call.Caller.Actor, in)
	return gatewayProfileReply{Profile: profile}, err
}

func readGatewayProfile(ctx context.Context, call *api.Call, _ api.NoBody) (gatewayProfileReply, error) {
	profile, err := call.App.Devices.GatewayProfile(ctx, call.Caller.UserID, call.Param("gatewayProfileId"))
	return gatewayProfileReply{Profile: profile}, err
}

func updateGatewayProfile(ctx context.Context, call *api.Call, in device.GatewayProfileInput) (gatewayProfileReply, error) {
	profile, err := call.App.Devices.UpdateGatewayProfile(ctx, call.Caller.Actor, call.Param("gatewayProfileId"), in)
	return gatewayProfileReply{Profile: profile}, err
}

func deleteGatewayProfile(ctx context.Context, call *api.Call, _ api.NoBody) (gatewayProfileReply, error) {
	profile, err := call.App.Devices.DeleteGatewayProfile(ctx, call.Caller.Actor, call.Param("gatewayProfileId"))
	return gatewayProfileReply{Profile: profile, Deleted: true}, err
}

func readGateway(ctx context.Context, call *api.Call, _ api.NoBody) (device.Gateway, error) {
	d, err := call.App.Devices.Get(ctx, call.Caller.UserID, call.Param("deviceId"))
	if err != nil {
		return device.Gateway{}, err
	}
	return call.App.Devices.DeviceGateway(ctx, d)
}

type stageGatewayRequest struct {
	ProfileID wire.String `json:"profileId"`
}

func stageGateway(ctx context.Context, call *api.Call, in stageGatewayRequest) (device.Gateway, error) {
	return call.App.Devices.StageGateway(ctx, call.Caller.Actor, call.Param("deviceId"), in.ProfileID)
}

func rollBackGateway(ctx context.Context, call *api.Call, _ api.NoBody) (device.Gateway, error) {
	return call.App.Devices.RollBackGateway(ctx, call.Caller.Actor, call.Param("deviceId"))
}

func ownGateway(ctx context.Context, call *api.Call, _ api.NoBody) (device.Gateway, error) {
	return call.App.Devices.DeviceGateway(ctx, *call.Caller.Device)
}

func reportGateway(ctx context.Context, call *api.Call, report device.SwitchReport) (device.Gateway, error) {
	return call.App.Devices.ReportGateway(ctx, call.Caller, report)
}
