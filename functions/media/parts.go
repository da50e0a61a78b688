package media

import (
	"context"
	"net/http"
	"time"

	"agentcontroller/shared/feature/parts"
	"agentcontroller/shared/feature/tools"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

// partRoutes are for what agents hand back.
func partRoutes() []api.Route {
	const one = api.PartPath
	return []api.Route{
		{
			Pattern: "GET " + api.PartsPath, Summary: "List a thread's files, apps and jobs",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listParts),
		},
		{
			Pattern: "GET " + one,
			Summary: "Read a part, with a new link",
			Caller:  api.Owner,
			Scopes:  read,
			Rate:    ratelimit.UserRead,
			Handler: api.Handle(readPart),
		},
		{
			Pattern: "DELETE " + one, Summary: "Delete a part",
			Details: deletePartDetails, Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(deletePart),
		},
		{
			Pattern: "GET " + one + "/content", Summary: "Download an agent's file by its signed link",
			Details: partContentDetails,
			Caller:  api.Link, Rate: ratelimit.UserRead, Statuses: []int{http.StatusOK, http.StatusPartialContent, http.StatusTemporaryRedirect},
			Query: map[string]string{"expires": "From the part's contentUrl.", "token": "From the part's contentUrl."}, Handler: api.Handle(downloadPart),
		},
		// Not read, which the token that an agent can reach has: it holds a tool's result.
		{
			Pattern: "GET " + one + "/app", Summary: "Read an app's page, and the call that it shows",
			Caller: api.Owner, Scopes: api.Scope(account.Approve), Rate: ratelimit.UserRead, Handler: api.Handle(readApp),
		},
		{
			Pattern: "POST " + one + "/cancel",
			Summary: "Cancel a job",
			Caller:  api.Owner,
			Scopes:  send,
			Rate:    ratelimit.UserWrite,
			Handler: api.Handle(cancelPart),
		},
		{
			Pattern: "POST /v1/agent/files",
			Summary: "Announce a file, and get a link to upload it",
			Caller:  api.Agent,
			Rate:    ratelimit.AgentWrite,
			Handler: api.Handle(openFile),
		},
		{
			Pattern: "POST /v1/agent/files/{partId}/finalize", Summary: "Check a file, and put it on the thread",
			Caller: api.Agent, Rate: ratelimit.AgentWrite, Handler: api.Handle(finalizeFile),
		},
	}
}

type partList struct {
	Parts      []part.View `json:"parts"`
	NextCursor wire.String `json:"nextCursor"`
}

func listParts(ctx context.Context, call *api.Call, _ api.NoBody) (partList, error) {
	page, err := call.App.Parts.List(ctx, call.Thread(), call.Page)
	return partList{page.Items, page.NextCursor}, err
}

type partReply struct {
	Part part.View `json:"part"`
}

func readPart(ctx context.Context, call *api.Call, _ api.NoBody) (partReply, error) {
	view, err := call.App.Parts.Get(ctx, call.Thread(), call.Param("partId"))
	return partReply{view}, err
}

func deletePart(ctx context.Context, call *api.Call, _ api.NoBody) (partReply, error) {
	view, err := call.App.Parts.Delete(ctx, call.Caller.Actor, call.Thread(), call.Param("partId"))
	return partReply{view}, err
}

func cancelPart(ctx context.Context, call *api.Call, in api.NoBody) (partReply, error) {
	if err := call.App.Parts.CancelJob(ctx, call.Caller, call.Thread(), call.Param("partId")); err != nil {
		return partReply{}, err
	}
	return readPart(ctx, call, in)
}

func downloadPart(ctx context.Context, call *api.Call, _ api.NoBody) (api.Object, error) {
	p, err := call.App.Parts.LinkedFile(ctx, part.Link{
		EnvironmentID: call.Param("environmentId"), ThreadID: call.Param("threadId"), PartID: call.Param("partId"),
		Expires: call.Query("expires"), Token: call.Query("token"),
	})
	return api.Object{Key: p.Blob, Size: p.SizeBytes, Header: p.Headers(), LinkLife: time.Minute}, err
}

func readApp(ctx context.Context, call *api.Call, _ api.NoBody) (tools.PublishedApp, error) {
	return call.App.Tools.PublishedApp(ctx, call.Thread(), call.Param("partId"))
}

func openFile(ctx context.Context, call *api.Call, in parts.FileRequest) (parts.SentFile, error) {
	return call.App.Parts.OpenFile(ctx, call.Caller, in)
}

func finalizeFile(ctx context.Context, call *api.Call, _ api.NoBody) (parts.SentFile, error) {
	return call.App.Parts.FinalizeFile(ctx, call.Caller, call.Param("partId"))
}
