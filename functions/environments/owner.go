package environments

import (
	"context"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/threads"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/wire"
)

type inviteRequest struct {
	Label         wire.String `json:"label,omitempty"`
	AccessMode    wire.String `json:"accessMode,omitempty" doc:"local (the default), tailscale or online"`
	EnvironmentID wire.String `json:"environmentId,omitempty" doc:"Replaces this environment's connector, instead of adding an environment."`
}

type inviteReply struct {
	Session    environment.ConnectSession `json:"session"`
	Code       string                     `json:"code"`
	GatewayURL string                     `json:"gatewayUrl"`
	Command    string                     `json:"command" doc:"What to run on the machine."`
}

func invite(ctx context.Context, call *api.Call, in inviteRequest) (out inviteReply, err error) {
	if err := wire.Limit("label", string(in.Label), wire.MaxLabel); err != nil {
		return out, err
	}
	out.GatewayURL = call.BaseURL()
	server, err := syntax.Quote(out.GatewayURL, syntax.LangPOSIX)
	if err != nil {
		return out, err
	}
	if strings.HasPrefix(out.GatewayURL, "http:") && call.Reach() == api.LAN {
		server += " --allow-http"
	}
	out.Session, out.Code, err = call.App.Machines.Invite(ctx, call.Caller.Actor, string(in.Label), string(in.AccessMode), string(in.EnvironmentID))
	out.Command = fmt.Sprintf("agentctl connect --server %s --code %s", server, out.Code)
	return out, err
}

type sessionReply struct {
	Session     environment.ConnectSession `json:"session"`
	Environment *environment.View          `json:"environment"`
}

func readSession(ctx context.Context, call *api.Call, _ api.NoBody) (sessionReply, error) {
	session, view, err := call.App.Machines.ConnectSession(ctx, call.Caller.UserID, call.Param("sessionId"))
	return sessionReply{session, view}, err
}

type environmentList struct {
	Environments []environment.View `json:"environments"`
	NextCursor   wire.String        `json:"nextCursor"`
}

func list(ctx context.Context, call *api.Call, _ api.NoBody) (environmentList, error) {
	page, err := call.App.Machines.List(ctx, call.Caller.UserID, call.Page)
	return environmentList{page.Items, page.NextCursor}, err
}

func check(ctx context.Context, call *api.Call, _ api.NoBody) (machines.Check, error) {
	return call.App.Machines.Check(ctx, call.Caller.UserID, call.Param("environmentId"))
}

func snapshot(ctx context.Context, call *api.Call, _ api.NoBody) (threads.Snapshot, error) {
	return call.App.Threads.Snapshot(ctx, call.Caller.UserID, call.Param("environmentId"), call.Page, call.Query("recent") == "1")
}

type connectorList struct {
	Connectors []environment.ConnectorView `json:"connectors"`
	NextCursor wire.String                 `json:"nextCursor"`
}

func listConnectors(ctx context.Context, call *api.Call, _ api.NoBody) (connectorList, error) {
	page, err := call.App.Machines.Connectors(ctx, call.Caller.UserID, call.Page)
	return connectorList{page.Items, page.NextCursor}, err
}

type connectorReply struct {
	Connector environment.ConnectorView `json:"connector"`
}

func revokeConnector(ctx context.Context, call *api.Call, _ api.NoBody) (connectorReply, error) {
	view, err := call.App.Machines.RevokeConnector(ctx, call.Caller.Actor, call.Param("connectorId"))
	return connectorReply{view}, err
}
