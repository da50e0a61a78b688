package controls

import (
	"context"

	"agentcontroller/shared/feature/controls"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/control"
)

func readLayout(ctx context.Context, call *api.Call, _ api.NoBody) (controls.DeviceControls, error) {
	return call.App.Controls.Show(ctx, call.Caller.UserID, call.Param("deviceId"))
}

type layoutRequest struct {
	Controls []control.ItemInput `json:"controls,omitempty" doc:"At most the device's limits.menuItems. It may be empty."`
	Items    []control.ItemInput `json:"items,omitempty" doc:"Another name for controls."`
}

func saveLayout(ctx context.Context, call *api.Call, in layoutRequest) (controls.DeviceControls, error) {
	if in.Controls == nil {
		in.Controls = in.Items
	}
	return call.App.Controls.SaveLayout(ctx, call.Caller.Actor, call.Param("deviceId"), in.Controls)
}

func ownLayout(ctx context.Context, call *api.Call, _ api.NoBody) (controls.ScreenControls, error) {
	return call.App.Controls.OwnControls(ctx, *call.Caller.Device)
}

type layoutAckReply struct {
	Acknowledged bool `json:"acknowledged"`
	Revision     int  `json:"revision"`
}

func acknowledge(ctx context.Context, call *api.Call, ack control.Ack) (layoutAckReply, error) {
	return layoutAckReply{true, ack.Revision}, call.App.Controls.AcknowledgeLayout(ctx, call.Caller, ack)
}
