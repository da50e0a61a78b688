package media

import (
	"context"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/qrcode"
	"agentcontroller/shared/wire"
)

type newHandoffReply struct {
	Handoff   media.HandoffView `json:"handoff"`
	LaunchURL string            `json:"launchUrl" doc:"Its code is after the #, which a browser sends to no server."`
	QRPayload string            `json:"qrPayload"`
	QRSVG     string            `json:"qrSvg,omitempty" doc:"Only owners get it drawn."`
	Reach     api.Reach         `json:"reach" doc:"Who can get to the link. No phone can if it is loopback."`
}

func createHandoff(ctx context.Context, call *api.Call, in media.HandoffRequest) (newHandoffReply, error) {
	view, code, err := call.App.Captures.CreateHandoff(ctx, call.Caller, in)
	link := call.BaseURL() + "/#/media?handoff=" + code
	out := newHandoffReply{Handoff: view, LaunchURL: link, QRPayload: link, Reach: call.Reach()}
	if err != nil || call.Caller.Device != nil {
		return out, err
	}
	symbol, err := qrcode.Encode(link, qrcode.Medium)
	if err != nil {
		return out, err
	}
	const moduleSize = 4
	out.QRSVG = symbol.SVG(moduleSize)
	return out, nil
}

type handoffReply struct {
	Handoff media.HandoffView `json:"handoff"`
}

func readHandoff(ctx context.Context, call *api.Call, _ api.NoBody) (handoffReply, error) {
	view, err := call.App.Captures.Handoff(ctx, call.Caller.Actor, call.Param("handoffId"))
	return handoffReply{view}, err
}

func cancelHandoff(ctx context.Context, call *api.Call, _ api.NoBody) (handoffReply, error) {
	view, err := call.App.Captures.CancelHandoff(ctx, call.Caller.Actor, call.Param("handoffId"))
	return handoffReply{view}, err
}

type claimHandoffRequest struct {
	Code wire.String `json:"code"`
}

func claimHandoff(ctx context.Context, call *api.Call, in claimHandoffRequest) (handoffReply, error) {
	code, err := in.Code.Required("code", wire.MaxID)
	if err != nil {
		return handoffReply{}, err
	}
	view, err := call.App.Captures.ClaimHandoff(ctx, call.Caller.Actor, code)
	return handoffReply{view}, err
}
