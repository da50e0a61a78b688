package environments

import (
	"context"

	"agentcontroller/shared/feature/devices"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/wire"
)

func choices(ctx context.Context, call *api.Call, _ api.NoBody) (devices.EnvironmentChoices, error) {
	return call.App.Devices.EnvironmentChoices(ctx, *call.Caller.Device)
}

type chooseEnvironmentRequest struct {
	EnvironmentID wire.String `json:"environmentId"`
}

type chosenEnvironment struct {
	DeviceID string        `json:"deviceId"`
	Config   device.Config `json:"config"`
}

func choose(ctx context.Context, call *api.Call, in chooseEnvironmentRequest) (chosenEnvironment, error) {
	id, err := in.EnvironmentID.Required("environmentId", wire.MaxID)
	if err != nil {
		return chosenEnvironment{}, err
	}
	view, err := call.App.Devices.ChooseEnvironment(ctx, call.Caller, id)
	return chosenEnvironment{view.ID, view.Config}, err
}
