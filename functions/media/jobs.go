package media

import (
	"context"
	"strings"

	"agentcontroller/shared/feature/captures"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/wire"
)

func transcribe(ctx context.Context, call *api.Call, _ api.NoBody) (captures.Transcription, error) {
	return call.App.Captures.Transcribe(ctx, call.Caller.Actor, call.Param("mediaId"))
}

type jobList struct {
	Jobs       []media.JobView `json:"jobs"`
	NextCursor wire.String     `json:"nextCursor"`
}

func listJobs(ctx context.Context, call *api.Call, _ api.NoBody) (jobList, error) {
	page, err := call.App.Captures.Transcriptions(ctx, call.Caller.Actor, call.Query("mediaId"), strings.ToLower(call.Query("stage")), call.Page)
	return jobList{page.Items, page.NextCursor}, err
}

type jobReply struct {
	Job media.JobView `json:"job"`
}

func readJob(ctx context.Context, call *api.Call, _ api.NoBody) (jobReply, error) {
	transcription, err := call.App.Captures.GetTranscription(ctx, call.Caller.Actor, call.Param("jobId"))
	return jobReply{transcription.View()}, err
}

func reviewJob(ctx context.Context, call *api.Call, in transcriptRequest) (jobReply, error) {
	view, err := call.App.Captures.Review(ctx, call.Caller.Actor, call.Param("jobId"), in.Transcript)
	return jobReply{view}, err
}

type retryJobsRequest struct {
	JobIDs []wire.String `json:"jobIds,omitempty" doc:"By default, the failed among the newest 1000."`
}

func retryJobs(ctx context.Context, call *api.Call, in retryJobsRequest) (captures.Retried, error) {
	return call.App.Captures.Retry(ctx, call.Caller.Actor, in.JobIDs)
}

type jobStatusReply struct {
	Job media.JobStatus `json:"job"`
}

func jobStatus(ctx context.Context, call *api.Call, _ api.NoBody) (jobStatusReply, error) {
	transcription, err := call.App.Captures.GetTranscription(ctx, call.Caller.Actor, call.Param("jobId"))
	return jobStatusReply{transcription.Status()}, err
}
