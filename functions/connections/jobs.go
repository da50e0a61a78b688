package connections

import (
	"context"

	"agentcontroller/shared/feature/parts"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/wire"
)

func notifyOwner(ctx context.Context, call *api.Call, in parts.AgentMessage) (parts.Notified, error) {
	return call.App.Parts.NotifyOwner(ctx, call.Caller, in)
}

func startProcess(ctx context.Context, call *api.Call, in part.JobRequest) (parts.ProcessReply, error) {
	return call.App.Parts.StartJob(ctx, call.Caller, in)
}

type processName struct {
	JobID wire.String `json:"jobId"`
}

func readProcess(ctx context.Context, call *api.Call, in processName) (parts.ProcessReply, error) {
	return call.App.Parts.Job(ctx, call.Caller, string(in.JobID))
}

func cancelProcess(ctx context.Context, call *api.Call, in processName) (parts.ProcessReply, error) {
	return call.App.Parts.CancelOwnJob(ctx, call.Caller, string(in.JobID))
}
