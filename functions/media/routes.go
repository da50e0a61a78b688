// Package media is the function for recordings and pictures: uploads, the library, jobs and handoffs; and for what agents hand back.
package media

import (
	"net/http"
	"slices"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/ratelimit"
)

// maxOneShotBytes is the largest proxied file as base64, with room for line breaks and the other fields.
const maxOneShotBytes = 5900 << 10

var (
	read, send, admin = api.Scope(account.Read), api.Scope(account.Send), api.Scope(account.Admin)
	created           = []int{http.StatusCreated}
)

// Routes declares the function's routes.
func Routes() []api.Route {
	return slices.Concat(
		capturing(
			"/v1",
			api.Route{Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead},
			api.Route{Caller: api.Owner, Scopes: send, Rate: ratelimit.UserWrite},
		),
		owners(),
		partRoutes(),
		capturing("/v1/device", api.Route{Caller: api.Device, Rate: ratelimit.DeviceRead}, api.Route{Caller: api.Device, Rate: ratelimit.DeviceWrite}),
		[]api.Route{{
			Pattern: "GET /v1/device/media/jobs/{jobId}", Summary: "Follow a recording of this device's",
			Caller: api.Device, Rate: ratelimit.DeviceRead, Handler: api.Handle(jobStatus),
		}},
	)
}

// capturing is the routes that owners and devices both have, each under their own root.
func capturing(root string, reading, writing api.Route) []api.Route {
	route := func(r api.Route, method, path, summary string, handler api.Handler, statuses ...int) api.Route {
		r.Pattern = method + " " + root + path
		r.Summary = summary
		r.Handler = handler
		r.Statuses = statuses
		return r
	}
	taking := func(bytes int) api.Route {
		r := writing
		r.MaxBody = bytes
		return r
	}
	const upload, handoff = "/media/uploads/{sessionId}", "/companion-handoffs/{handoffId}"
	return []api.Route{
		route(writing, "POST", "/media/uploads", "Open an upload", api.Handle(openUpload), http.StatusCreated, http.StatusOK),
		route(taking(media.MaxProxiedBytes), "PUT", upload+"/content", "Send an upload's bytes, up to 4 MiB", api.Handle(writeUpload)),
		route(writing, "POST", upload+"/finalize", "Check an upload and make media of it", api.Handle(finalizeUpload)),
		route(reading, "GET", upload, "Read an upload", api.Handle(readUpload)),
		route(writing, "DELETE", upload, "Abort an upload", api.Handle(abortUpload)),
		route(taking(maxOneShotBytes), "POST", "/media", "Upload a file of up to 4 MiB in one request", api.Handle(uploadAtOnce), created...),
		route(writing, "POST", "/companion-handoffs", "Ask a phone to record or photograph", api.Create(createHandoff), created...),
		route(reading, "GET", handoff, "Read a handoff", api.Handle(readHandoff)),
		route(writing, "DELETE", handoff, "Cancel a handoff", api.Handle(cancelHandoff)),
	}
}

func owners() []api.Route {
	file := []int{http.StatusOK, http.StatusPartialContent, http.StatusTemporaryRedirect}
	return []api.Route{
		{
			Pattern: "POST /v1/companion-handoffs/claim", Summary: "Take up a handoff with its code",
			Details: claimHandoffDetails,
			Caller:  api.Owner, Scopes: send, Rate: ratelimit.UserWrite, Handler: api.Handle(claimHandoff),
		},
		{
			Pattern: "GET /v1/media", Summary: "List recordings and pictures",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listMedia),
		},
		{
			Pattern: "GET /v1/media/{mediaId}", Summary: "Download a file",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Statuses: file, Handler: api.Handle(download),
		},
		{
			Pattern: "GET /v1/media/{mediaId}/record", Summary: "Read a file's record, with a fresh link",
			Details: recordDetails,
			Caller:  api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readMedia),
		},
		{
			Pattern: "GET /v1/media/{mediaId}/content", Summary: "Download a file by its signed link",
			Caller: api.Link, Rate: ratelimit.UserRead, Statuses: file, Handler: api.Handle(followLink),
			Query: map[string]string{"token": "From the record's url."},
		},
		{
			Pattern: "DELETE /v1/media/{mediaId}", Summary: "Delete a file, its text and its jobs",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(deleteMedia),
		},
		{
			Pattern: "PUT /v1/media/{mediaId}/transcript", Summary: "Write a recording's text by hand",
			Caller: api.Owner, Scopes: send, Rate: ratelimit.UserWrite, Handler: api.Handle(setTranscript),
		},
		{
			Pattern: "POST /v1/media/{mediaId}/describe", Summary: "Have a model describe a picture",
			Caller: api.Owner, Scopes: send, Rate: ratelimit.UserWrite, Handler: api.Handle(describe),
		},
		{
			Pattern: "POST /v1/media/{mediaId}/transcribe", Summary: "Queue a recording for transcription",
			Details: transcribeDetails,
			Caller:  api.Owner, Scopes: send, Rate: ratelimit.UserWrite, Statuses: []int{http.StatusAccepted}, Handler: api.Handle(transcribe),
		},
		{
			Pattern: "GET /v1/media/jobs", Summary: "List transcription jobs",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listJobs),
			Query: map[string]string{"mediaId": "Only this recording's.", "stage": "Only those at this stage. A page may then be short."},
		},
		{
			Pattern: "GET /v1/media/jobs/{jobId}", Summary: "Read a job",
			Details: transcriptionDetails,
			Caller:  api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readJob),
		},
		{
			Pattern: "POST /v1/media/jobs/{jobId}/transcript", Summary: "Accept or correct a job's transcript",
			Details: reviewDetails,
			Caller:  api.Owner, Scopes: send, Rate: ratelimit.UserWrite, Handler: api.Handle(reviewJob),
		},
		{
			Pattern: "POST /v1/media/jobs/retry-configuration", Summary: "Queue again the jobs that failed for the gateway's settings",
			Caller: api.Owner, Scopes: send, Rate: ratelimit.UserWrite, Handler: api.Handle(retryJobs),
		},
		{
			Pattern: "POST /v1/media/purge-expired", Summary: "Delete expired media and abandoned uploads now",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(purge),
		},
		{
			Pattern: "GET /v1/settings/privacy", Summary: "Read how long media is kept, its limits, and who transcribes it",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readPrivacy),
		},
		{
			Pattern: "PUT /v1/settings/privacy", Summary: "Set how long new media is kept",
			Details: privacyDetails,
			Caller:  api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(setPrivacy),
		},
		{
			Pattern: "GET /v1/devices/{deviceId}/voice-auto-send", Summary: "Read whether a device's recordings are sent unread",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readAutoSend),
		},
		{
			Pattern: "PUT /v1/devices/{deviceId}/voice-auto-send", Summary: "Set whether a device's recordings are sent unread",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(setAutoSend),
		},
	}
}
