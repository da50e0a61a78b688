package devices

import (
	"context"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/factory"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/wire"
)

type newDeviceRequest struct {
	Label         wire.String `json:"label"`
	Profile       wire.String `json:"profile,omitempty" doc:"agent-controller (the default), read-only, power-controller or a custom profile's id"`
	HardwareModel wire.String `json:"hardwareModel,omitempty" doc:"The id of its board."`
	EndsWithToken bool        `json:"endsWithToken,omitempty" doc:"For a device whose secret is kept beside the calling token: revoking the token revokes it too. A token has one such device, so its last is revoked."`
}

type newDeviceReply struct {
	Device device.View `json:"device"`
	Secret string      `json:"secret" doc:"Shown only this once."`
}

func create(ctx context.Context, call *api.Call, in newDeviceRequest) (out newDeviceReply, err error) {
	label, err := in.Label.Required("label", wire.MaxLabel)
	if err == nil {
		err = wire.Limit("profile", string(in.Profile), wire.MaxLabel)
	}
	var model string
	if err == nil && in.HardwareModel != "" {
		model, err = factory.Model(string(in.HardwareModel))
	}
	if err == nil {
		out.Device, out.Secret, err = call.App.Devices.Create(ctx, call.Caller.Actor, label, in.Profile.Or(policy.DefaultProfile), model, in.EndsWithToken)
	}
	return out, err
}

type deviceList struct {
	Devices    []device.View `json:"devices"`
	NextCursor wire.String   `json:"nextCursor"`
}

func list(ctx context.Context, call *api.Call, _ api.NoBody) (deviceList, error) {
	page, err := call.App.Devices.List(ctx, call.Caller.UserID, call.Page)
	return deviceList{page.Items, page.NextCursor}, err
}

type deviceReply struct {
	Device  device.View `json:"device"`
	Deleted bool        `json:"deleted,omitempty"`
}

func readDevice(ctx context.Context, call *api.Call, _ api.NoBody) (deviceReply, error) {
	found, err := call.App.Devices.Get(ctx, call.Caller.UserID, call.Param("deviceId"))
	return deviceReply{Device: found.View(call.App.Now())}, err
}

func revoke(ctx context.Context, call *api.Call, _ api.NoBody) (deviceReply, error) {
	view, err := call.App.Devices.Revoke(ctx, call.Caller.Actor, call.Param("deviceId"))
	return deviceReply{Device: view}, err
}

func remove(ctx context.Context, call *api.Call, _ api.NoBody) (deviceReply, error) {
	view, err := call.App.Devices.Delete(ctx, call.Caller.Actor, call.Param("deviceId"))
	return deviceReply{Device: view, Deleted: true}, err
}

type configReply struct {
	DeviceID string        `json:"deviceId"`
	Config   device.Config `json:"config"`
	Device   *device.View  `json:"device,omitempty"`
}

func readConfig(ctx context.Context, call *api.Call, _ api.NoBody) (configReply, error) {
	found, err := call.App.Devices.Get(ctx, call.Caller.UserID, call.Param("deviceId"))
	return configReply{DeviceID: found.ID, Config: found.Config}, err
}

func configure(ctx context.Context, call *api.Call, patch device.ConfigPatch) (configReply, error) {
	view, err := call.App.Devices.Configure(ctx, call.Caller.Actor, call.Param("deviceId"), patch)
	return configReply{DeviceID: view.ID, Config: view.Config, Device: &view}, err
}
