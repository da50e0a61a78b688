package controls

import (
	"context"

	"agentcontroller/shared/app"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/control"
)

func readLayout(ctx context.Context, call *api.Call, _ api.NoBody) (app.DeviceControls, error) {
	return call.App.Controls(ctx, call.Caller.UserID, call.Param("deviceId"))
}

type layoutRequest struct {
	Controls []control.ItemInput `json:"controls,omitempty" doc:"At most the device's limits.menuItems. It may be empty."`
	Items    []control.ItemInput `json:"items,omitempty" doc:"Another name for controls."`
}

func saveLayout(ctx context.Context, call *api.Call, in layoutRequest) (app.DeviceControls, error) {
	if in.Controls == nil {
		in.Controls = in.Items
	}
	return call.App.SaveLayout(ctx, call.Caller.Actor, call.Param("deviceId"), in.Controls)
}

func ownLayout(ctx context.Context, call *api.Call, _ api.NoBody) (app.ScreenControls, error) {
	return call.App.OwnControls(ctx, *call.Caller.Device)
}

type layoutAckReply struct {
	Acknowledged bool `json:"acknowledged"`
	Revision     int  `json:"revision"`
}

func acknowledge(ctx context.Context, call *api.Call, ack control.Ack) (layoutAckReply, error) {
	return layoutAckReply{true, ack.Revision}, call.App.AcknowledgeLayout(ctx, call.Caller, ack)
}
