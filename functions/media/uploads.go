package media

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/captures"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/media/inspect"
	"agentcontroller/shared/wire"
)

type uploadReply struct {
	Session media.UploadView `json:"session"`
}

func showUpload(ctx context.Context, call *api.Call, u media.Upload) (uploadReply, error) {
	base := "/v1/media/uploads"
	if call.Caller.Device != nil {
		base = "/v1/device/media/uploads"
	}
	view, err := call.App.Captures.ShowUpload(ctx, u, base)
	return uploadReply{view}, err
}

func openUpload(ctx context.Context, call *api.Call, in captures.UploadRequest) (uploadReply, error) {
	u, isNew, err := call.App.Captures.OpenUpload(ctx, call.Caller, in)
	if !isNew {
		call.Status = http.StatusOK
	}
	if err != nil {
		return uploadReply{}, err
	}
	return showUpload(ctx, call, u)
}

func writeUpload(ctx context.Context, call *api.Call, data api.Bytes) (uploadReply, error) {
	u, err := call.App.Captures.WriteUpload(ctx, call.Caller.Actor, call.Param("sessionId"), data)
	if err != nil {
		return uploadReply{}, err
	}
	return showUpload(ctx, call, u)
}

func readUpload(ctx context.Context, call *api.Call, _ api.NoBody) (uploadReply, error) {
	u, err := call.App.Captures.Upload(ctx, call.Caller.Actor, call.Param("sessionId"))
	if err != nil {
		return uploadReply{}, err
	}
	return showUpload(ctx, call, u)
}

func abortUpload(ctx context.Context, call *api.Call, _ api.NoBody) (uploadReply, error) {
	u, err := call.App.Captures.AbortUpload(ctx, call.Caller.Actor, call.Param("sessionId"))
	if err != nil {
		return uploadReply{}, err
	}
	return showUpload(ctx, call, u)
}

type storedReply struct {
	Session media.UploadView `json:"session"`
	Media   media.View       `json:"media"`
	Job     *media.JobStatus `json:"job" doc:"A recording from a device or for a handoff is transcribed at once."`
}

func showStored(ctx context.Context, call *api.Call, stored captures.Stored) (storedReply, error) {
	shown, err := showUpload(ctx, call, stored.Upload)
	out := storedReply{Session: shown.Session, Media: stored.Media}
	if stored.Job != nil {
		out.Job = new(stored.Job.Status())
	}
	return out, err
}

func finalizeUpload(ctx context.Context, call *api.Call, target media.Target) (storedReply, error) {
	stored, err := call.App.Captures.FinalizeUpload(ctx, call.Caller, call.Param("sessionId"), target, inspect.File)
	if err != nil {
		return storedReply{}, err
	}
	return showStored(ctx, call, stored)
}

type oneShotRequest struct {
	ClientRequestID wire.String `json:"clientRequestId,omitempty" doc:"With this, a retry stores nothing twice."`
	media.Label
	DataBase64 string `json:"dataBase64" doc:"Base64, or a data URL."`
}

// plainBase64 undoes the URL-safe alphabet, padding and line breaks.
var plainBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "", "\t", "")

func uploadAtOnce(ctx context.Context, call *api.Call, in oneShotRequest) (storedReply, error) {
	data, err := base64.RawStdEncoding.DecodeString(plainBase64.Replace(in.DataBase64[strings.LastIndex(in.DataBase64, ",")+1:]))
	if err != nil {
		return storedReply{}, fault.Field("dataBase64", "is not base64")
	}
	stored, err := call.App.Captures.UploadAtOnce(ctx, call.Caller, in.Label, in.ClientRequestID.Or(ident.New("req")), data, inspect.File)
	if err != nil {
		return storedReply{}, err
	}
	return showStored(ctx, call, stored)
}
