package devices

import (
	"context"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

type heartbeatReply struct {
	OK     bool        `json:"ok"`
	Device device.View `json:"device"`
}

func heartbeat(ctx context.Context, call *api.Call, report device.Report) (heartbeatReply, error) {
	view, err := call.App.Devices.Heartbeat(ctx, call.Caller, report)
	return heartbeatReply{OK: true, Device: view}, err
}

type ownConfigReply struct {
	DeviceID  string         `json:"deviceId"`
	Config    firmwareConfig `json:"config"`
	Truncated bool           `json:"truncated,omitempty" doc:"Some gateway profiles did not fit. GET /v1/device/gateway has them all."`
}

// firmwareConfig adds the addresses that a device may switch between.
type firmwareConfig struct {
	device.Config
	GatewayProfiles        []device.GatewayProfile `json:"gatewayProfiles"`
	ActiveGatewayProfileID wire.String             `json:"activeGatewayProfileId"`
	GatewaySelection       device.Gateway          `json:"gatewaySelection"`
}

func ownConfig(ctx context.Context, call *api.Call, _ api.NoBody) (ownConfigReply, error) {
	d := call.Caller.Device
	gateway, err := call.App.Devices.DeviceGateway(ctx, *d)
	out := ownConfigReply{DeviceID: d.ID, Config: firmwareConfig{d.Config, gateway.Profiles, gateway.ActiveProfileID, gateway}}
	// A cut address or prompt would be used as it is, so whole profiles go instead: first the copies, and never the pending one.
	if selection := &out.Config.GatewaySelection; protocol.Size(out) > device.MaxReplyBytes {
		out.Truncated = true
		selection.Profiles = []device.GatewayProfile{}
		selection.PreviousProfile = nil
		if protocol.Size(out) > device.MaxReplyBytes {
			out.Config.GatewayProfiles = selection.Profiles
			selection.ActiveProfile = nil
		}
	}
	return out, err
}
