package devices

import (
	"context"

	"agentcontroller/shared/device"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/wire"
)

type heartbeatReply struct {
	OK     bool        `json:"ok"`
	Device device.View `json:"device"`
}

func heartbeat(ctx context.Context, call *api.Call, report device.Report) (heartbeatReply, error) {
	view, err := call.App.Heartbeat(ctx, call.Caller, report)
	return heartbeatReply{OK: true, Device: view}, err
}

type ownConfigReply struct {
	DeviceID string         `json:"deviceId"`
	Config   firmwareConfig `json:"config"`
}

// firmwareConfig adds the gateways that a device may switch between, of which it has none until its owner saves some.
type firmwareConfig struct {
	device.Config
	GatewayProfiles        []any         `json:"gatewayProfiles"`
	ActiveGatewayProfileID wire.String   `json:"activeGatewayProfileId"`
	GatewaySelection       gatewayChoice `json:"gatewaySelection"`
}

type gatewayChoice struct {
	device.GatewaySelection
	DeviceID        string `json:"deviceId"`
	Profiles        []any  `json:"profiles"`
	ActiveProfile   any    `json:"activeProfile"`
	PendingProfile  any    `json:"pendingProfile"`
	PreviousProfile any    `json:"previousProfile"`
}

func ownConfig(_ context.Context, call *api.Call, _ api.NoBody) (ownConfigReply, error) {
	d := call.Caller.Device
	return ownConfigReply{DeviceID: d.ID, Config: firmwareConfig{
		Config: d.Config, GatewayProfiles: []any{}, ActiveGatewayProfileID: d.GatewaySelection.ActiveProfileID,
		GatewaySelection: gatewayChoice{GatewaySelection: d.GatewaySelection, DeviceID: d.ID, Profiles: []any{}},
	}}, nil
}
