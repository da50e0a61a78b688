package connections

import (
	"context"

	"agentcontroller/shared/feature/tools"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/wire"
)

type serviceList struct {
	Services []tool.Service `json:"services"`
}

func listServices(context.Context, *api.Call, api.NoBody) (serviceList, error) {
	return serviceList{tool.Services()}, nil
}

type connectionList struct {
	Connections []tool.ConnectionView `json:"connections" doc:"All of them, oldest first. An account has at most 100."`
}

func listConnections(ctx context.Context, call *api.Call, _ api.NoBody) (connectionList, error) {
	views, err := call.App.Tools.Connections(ctx, call.Caller.UserID)
	return connectionList{views}, err
}

type connectionReply struct {
	Connection tool.ConnectionView `json:"connection"`
}

func replyWith(view tool.ConnectionView, err error) (connectionReply, error) {
	return connectionReply{view}, err
}

func createConnection(ctx context.Context, call *api.Call, in tools.ConnectionRequest) (connectionReply, error) {
	return replyWith(call.App.Tools.CreateConnection(ctx, call.Caller.Actor, in))
}

func readConnection(ctx context.Context, call *api.Call, _ api.NoBody) (connectionReply, error) {
	return replyWith(call.App.Tools.Connection(ctx, call.Caller.UserID, call.Param("connectionId")))
}

func updateConnection(ctx context.Context, call *api.Call, patch tools.ConnectionPatch) (connectionReply, error) {
	return replyWith(call.App.Tools.UpdateConnection(ctx, call.Caller.Actor, call.Param("connectionId"), patch))
}

func removeConnection(ctx context.Context, call *api.Call, _ api.NoBody) (connectionReply, error) {
	return replyWith(call.App.Tools.RemoveConnection(ctx, call.Caller.Actor, call.Param("connectionId")))
}

func testConnection(ctx context.Context, call *api.Call, _ api.NoBody) (connectionReply, error) {
	return replyWith(call.App.Tools.TestConnection(ctx, call.Caller.UserID, call.Param("connectionId")))
}

type toolList struct {
	Tools      []tools.ToolView `json:"tools" doc:"By name."`
	NextCursor wire.String      `json:"nextCursor"`
}

func listTools(ctx context.Context, call *api.Call, _ api.NoBody) (toolList, error) {
	page, err := call.App.Tools.ConnectionTools(ctx, call.Caller.UserID, call.Param("connectionId"), call.Query("query"), call.Page)
	return toolList{page.Items, page.NextCursor}, err
}

type permissionChoices struct {
	Permissions map[string]string `json:"permissions" doc:"By tool name: allowed, ask_first, denied or default."`
}

type permissionList struct {
	Tools []tools.ChosenPermission `json:"tools"`
}

func setPermissions(ctx context.Context, call *api.Call, in permissionChoices) (permissionList, error) {
	chosen, err := call.App.Tools.SetPermissions(ctx, call.Caller.Actor, call.Param("connectionId"), in.Permissions)
	return permissionList{chosen}, err
}

func testTool(ctx context.Context, call *api.Call, run tools.TestRun) (tools.Execution, error) {
	out, err := call.App.Tools.TestTool(ctx, call.Caller, call.Param("connectionId"), run)
	return withWholeLink(call, out), err
}

type grantList struct {
	Grants []tools.GrantView `json:"grants" doc:"With the revoked ones of the service's other accounts, which can hide a wider one."`
}

func listGrants(ctx context.Context, call *api.Call, _ api.NoBody) (grantList, error) {
	views, err := call.App.Tools.Grants(ctx, call.Caller.UserID, call.Param("connectionId"))
	return grantList{views}, err
}

type grantReply struct {
	Grant tools.GrantView `json:"grant"`
}

func grant(ctx context.Context, call *api.Call, in tools.GrantRequest) (grantReply, error) {
	view, err := call.App.Tools.Grant(ctx, call.Caller.Actor, call.Param("connectionId"), in)
	return grantReply{view}, err
}

func revokeGrant(ctx context.Context, call *api.Call, _ api.NoBody) (grantReply, error) {
	view, err := call.App.Tools.RevokeGrant(ctx, call.Caller.Actor, call.Param("connectionId"), call.Param("grantId"), call.Query("forget") == "1")
	return grantReply{view}, err
}
