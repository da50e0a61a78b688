package controls

import (
	"context"
	"net/http"

	"agentcontroller/shared/feature/controls"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/wire"
)

type macroList struct {
	Macros     []control.Macro `json:"macros"`
	NextCursor wire.String     `json:"nextCursor"`
}

func listMacros(ctx context.Context, call *api.Call, _ api.NoBody) (macroList, error) {
	page, err := call.App.Controls.Macros(ctx, call.Caller.UserID, call.Page)
	return macroList{page.Items, page.NextCursor}, err
}

type macroPicker struct {
	Macros    []controls.MacroPick `json:"macros" doc:"The oldest 24."`
	Truncated bool                 `json:"truncated,omitempty"`
}

func pickMacros(ctx context.Context, call *api.Call, _ api.NoBody) (macroPicker, error) {
	picks, more, err := call.App.Controls.DeviceMacros(ctx, call.Caller.UserID)
	return macroPicker{picks, more}, err
}

type macroReply struct {
	Macro control.Macro `json:"macro"`
}

func createMacro(ctx context.Context, call *api.Call, in control.MacroInput) (macroReply, error) {
	macro, err := call.App.Controls.CreateMacro(ctx, call.Caller.Actor, in)
	return macroReply{macro}, err
}

func deleteMacro(ctx context.Context, call *api.Call, _ api.NoBody) (macroReply, error) {
	macro, err := call.App.Controls.DeleteMacro(ctx, call.Caller.Actor, call.Param("macroId"))
	return macroReply{macro}, err
}

func runMacro(ctx context.Context, call *api.Call, in controls.RunRequest) (controls.RanMacro, error) {
	out, err := call.App.Controls.RunMacro(ctx, call.Caller, call.Param("macroId"), in, call.Delivery(ctx))
	if !out.Accepted {
		call.Status = http.StatusOK
	}
	return out, err
}
