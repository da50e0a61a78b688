package connections

import (
	"context"
	_ "embed"

	"agentcontroller/shared/feature/tools"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

//go:embed frame.html
var framePage []byte

// framePolicy takes our origin and the network from the page, however it is opened, and from the app within it.
// That app cannot navigate away either, since it is this page's frame.
const framePolicy = "sandbox allow-scripts allow-forms; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; " +
	"img-src data: blob:; media-src data: blob:; font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

func appRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /v1/app-frame", Summary: "Get the empty sandbox in which the console shows an app", Caller: api.Public, Handler: api.Handle(appFrame)},
		owner(account.Approve, api.Route{
			Pattern: "POST " + api.PartPath + "/requests", Summary: "Do what an app asks, once confirmed",
			Details: bridgeDetails, Handler: api.Handle(appRequest),
		}),
	}
}

func appFrame(context.Context, *api.Call, api.NoBody) (api.File, error) {
	return api.File{Data: framePage, Header: map[string]string{
		"content-type": "text/html; charset=utf-8", "content-security-policy": framePolicy, "x-frame-options": "SAMEORIGIN",
		"permissions-policy": "camera=(), microphone=()", "x-dns-prefetch-control": "off",
		// No content security policy covers WebRTC. This does, in browsers that know it.
		"connection-allowlist": "()",
	}}, nil
}

func appRequest(ctx context.Context, call *api.Call, in tools.BridgeRequest) (tools.BridgeReply, error) {
	return call.App.Tools.Bridge(ctx, call.Caller, call.Thread(), call.Param("partId"), in)
}
