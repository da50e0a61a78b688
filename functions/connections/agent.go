package connections

import (
	"context"
	"strings"

	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/feature/tools"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/wire"
)

type agentTokenRequest struct {
	ThreadID wire.String `json:"threadId"`
}

func issueToken(ctx context.Context, call *api.Call, in agentTokenRequest) (threads.AgentToken, error) {
	return call.App.Threads.IssueAgentToken(ctx, *call.Caller.Connector, in.ThreadID)
}

type serviceQuery struct {
	Query wire.String `json:"query,omitempty"`
}

func searchConnections(ctx context.Context, call *api.Call, in serviceQuery) (tools.FoundServices, error) {
	return call.App.Tools.SearchConnections(ctx, call.Caller.Place, in.Query)
}

func requestConnection(ctx context.Context, call *api.Call, in tools.ServiceRequest) (tools.Requested, error) {
	return call.App.Tools.RequestConnection(ctx, call.Caller, in)
}

func searchTools(ctx context.Context, call *api.Call, in tools.ToolQuery) (tools.FoundTools, error) {
	return call.App.Tools.SearchTools(ctx, call.Caller.Place, in)
}

type toolName struct {
	ToolRef wire.String `json:"toolRef"`
}

func describeTool(ctx context.Context, call *api.Call, in toolName) (tools.DescribedTool, error) {
	return call.App.Tools.DescribeTool(ctx, call.Caller.Place, in.ToolRef)
}

func execute(ctx context.Context, call *api.Call, in tools.ExecuteRequest) (tools.Execution, error) {
	out, err := call.App.Tools.Execute(ctx, call.Caller, in)
	return withWholeLink(call, out), err
}

func executeBatch(ctx context.Context, call *api.Call, in tools.ToolBatchRequest) (tools.ToolBatch, error) {
	out, err := call.App.Tools.ExecuteBatch(ctx, call.Caller, in)
	for i, result := range out.Results {
		out.Results[i] = withWholeLink(call, result)
	}
	return out, err
}

func readCall(ctx context.Context, call *api.Call, _ api.NoBody) (tools.Execution, error) {
	out, err := call.App.Tools.ToolCall(ctx, call.Caller, call.Param("callId"))
	return withWholeLink(call, out), err
}

// withWholeLink adds the origin, which an agent does not know.
func withWholeLink(call *api.Call, out tools.Execution) tools.Execution {
	if out.File != nil && strings.HasPrefix(out.File.URL, "/") {
		out.File.URL = call.CalledURL() + out.File.URL
	}
	return out
}
