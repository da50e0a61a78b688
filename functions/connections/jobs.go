package connections

import (
	"context"

	"agentcontroller/shared/app"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/wire"
)

func notifyOwner(ctx context.Context, call *api.Call, in app.AgentMessage) (app.Notified, error) {
	return call.App.NotifyOwner(ctx, call.Caller, in)
}

func startProcess(ctx context.Context, call *api.Call, in part.JobRequest) (app.ProcessReply, error) {
	return call.App.StartProcess(ctx, call.Caller, in)
}

type processName struct {
	JobID wire.String `json:"jobId"`
}

func readProcess(ctx context.Context, call *api.Call, in processName) (app.ProcessReply, error) {
	return call.App.Process(ctx, call.Caller, string(in.JobID))
}

func cancelProcess(ctx context.Context, call *api.Call, in processName) (app.ProcessReply, error) {
	return call.App.CancelOwnProcess(ctx, call.Caller, string(in.JobID))
}
