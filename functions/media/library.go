package media

import (
	"context"
	"mime"

	"agentcontroller/shared/feature/captures"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/wire"
)

type mediaList struct {
	Media      []media.View `json:"media"`
	NextCursor wire.String  `json:"nextCursor"`
}

func listMedia(ctx context.Context, call *api.Call, _ api.NoBody) (mediaList, error) {
	page, err := call.App.Captures.Library(ctx, call.Caller.Actor, call.Page)
	return mediaList{page.Items, page.NextCursor}, err
}

type mediaReply struct {
	Media media.View `json:"media"`
}

func readMedia(ctx context.Context, call *api.Call, _ api.NoBody) (mediaReply, error) {
	view, err := call.App.Captures.Media(ctx, call.Caller.Actor, call.Param("mediaId"))
	return mediaReply{view}, err
}

func deleteMedia(ctx context.Context, call *api.Call, _ api.NoBody) (mediaReply, error) {
	view, err := call.App.Captures.DeleteMedia(ctx, call.Caller.Actor, call.Param("mediaId"))
	return mediaReply{view}, err
}

func download(ctx context.Context, call *api.Call, _ api.NoBody) (api.File, error) {
	return asFile(call.App.Captures.Content(ctx, call.Caller.UserID, call.Param("mediaId")))
}

func followLink(ctx context.Context, call *api.Call, _ api.NoBody) (api.File, error) {
	return asFile(call.App.Captures.LinkedContent(ctx, call.Param("mediaId"), call.Query("token")))
}

func asFile(c captures.Content, err error) (api.File, error) {
	return api.File{Data: c.Data, Location: c.URL, Header: map[string]string{
		"content-type": c.ContentType, "cache-control": "private, no-store", "x-media-id": c.ID, "x-media-sha256": c.SHA256,
		"content-disposition": mime.FormatMediaType("inline", map[string]string{"filename": c.Name()}),
	}}, err
}

type transcriptRequest struct {
	Transcript wire.String `json:"transcript"`
}

func setTranscript(ctx context.Context, call *api.Call, in transcriptRequest) (mediaReply, error) {
	view, err := call.App.Captures.SetTranscript(ctx, call.Caller.Actor, call.Param("mediaId"), in.Transcript)
	return mediaReply{view}, err
}

func describe(ctx context.Context, call *api.Call, _ api.NoBody) (captures.Described, error) {
	return call.App.Captures.Describe(ctx, call.Caller.Actor, call.Param("mediaId"))
}

func purge(ctx context.Context, call *api.Call, _ api.NoBody) (captures.Purged, error) {
	return call.App.Captures.PurgeExpired(ctx, call.Caller.UserID)
}
