package fleet

import (
	"net/http"
	"slices"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/ratelimit"
)

func firmwareRoutes() []api.Route {
	return slices.Concat(releaseRoutes(), updateRoutes(), rolloutRoutes())
}

var releaseFilters = map[string]string{"hardwareModel": "Only this board's.", "channel": "stable or beta."}

func releaseRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "POST /v1/factory/firmware/releases", Summary: "Publish a release whose image is hosted elsewhere",
			Caller: api.Factory, Rate: ratelimit.FactoryWrite, Statuses: []int{http.StatusCreated}, Handler: api.Handle(publishHosted),
		},
		{
			Pattern:  "POST /v1/factory/firmware/releases/upload",
			Summary:  "Publish an image of up to 4 MiB in one request",
			Caller:   api.Factory,
			Rate:     ratelimit.FactoryWrite,
			Statuses: []int{http.StatusCreated},
			MaxBody:  firmware.MaxProxiedBytes,
			Handler:  api.Handle(publishImage),
			Query: map[string]string{
				"version": "Required.", "channel": "stable, the default, or beta.", "hardwareModel": "The board.", "releaseNotes": "What has changed.",
				"mandatory": "1 makes devices install it whatever their mode.", "rolloutOnly": "1 offers it only by pins and rollouts.",
			},
		},
		{
			Pattern: "POST /v1/factory/firmware/uploads", Summary: "Get a signed link for an image of any size",
			Caller: api.Factory, Rate: ratelimit.FactoryWrite, Statuses: []int{http.StatusCreated, http.StatusOK}, Handler: api.Handle(openImageUpload),
		},
		{
			Pattern: "POST /v1/factory/firmware/uploads/{releaseId}/finalize", Summary: "Check an uploaded image and publish it",
			Caller: api.Factory, Rate: ratelimit.FactoryWrite, Statuses: []int{http.StatusCreated}, Handler: api.Handle(finalizeImageUpload),
		},
		{
			Pattern: "GET /v1/factory/firmware/releases", Summary: "List releases, with their images",
			Caller: api.Factory, Rate: ratelimit.FactoryWrite, Paged: true, Query: releaseFilters, Handler: api.Handle(listFactoryReleases),
		},
		{
			Pattern: "DELETE /v1/factory/firmware/releases/{releaseId}", Summary: "Withdraw a release, and remove its image",
			Caller: api.Factory, Rate: ratelimit.FactoryWrite, Handler: api.Handle(deleteRelease),
		},
		{
			Pattern: "GET /v1/firmware/releases", Summary: "List firmware releases",
			Caller: api.Owner, Scopes: api.Scope(account.Read), Rate: ratelimit.UserRead, Paged: true, Query: releaseFilters, Handler: api.Handle(listReleases),
		},
	}
}

func updateRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "GET /v1/devices/{deviceId}/firmware-policy", Summary: "Read how a device takes updates",
			Caller: api.Owner, Scopes: api.Scope(account.Read), Rate: ratelimit.UserRead, Handler: api.Handle(readFirmwarePolicy),
		},
		{
			Pattern: "PUT /v1/devices/{deviceId}/firmware-policy", Summary: "Set a device's channel, mode or pin",
			Caller: api.Owner, Scopes: api.Scope(account.Admin), Rate: ratelimit.UserWrite, Handler: api.Handle(setFirmwarePolicy),
		},
		{
			Pattern: "GET /v1/device/firmware", Summary: "Ask what to install",
			Caller: api.Device, Rate: ratelimit.DeviceRead, QueryCredentials: true, Handler: api.Handle(offerFirmware),
			Query: map[string]string{
				"version":  "The version that is running.",
				"hardware": "The board. The header x-hardware-model also names it.",
				"nonce":    "32 random hexadecimal digits, to which offerSignature is bound.",
			},
		},
		{
			Pattern: "POST /v1/device/firmware/status", Summary: "Report on an update",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, Handler: api.Handle(reportFirmware),
		},
		{
			Pattern: "POST /v1/device/firmware/report", Summary: "The same as status",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, Handler: api.Handle(reportFirmware),
		},
		{
			// It has no rate limit, since the devices behind one address may each fetch thousands of ranges.
			Pattern:  "GET " + firmware.ArtifactPath + "{sha256}",
			Summary:  "Download an image, by its link or as a device",
			Caller:   api.Link,
			OrDevice: true,
			Statuses: []int{http.StatusOK, http.StatusPartialContent, http.StatusTemporaryRedirect},
			Handler:  api.Handle(downloadImage),
			Query:    map[string]string{"hardware": "From the manifest's url.", "expires": "From the manifest's url.", "token": "From the manifest's url."},
		},
	}
}

func rolloutRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "GET /v1/release-rollouts", Summary: "List rollouts, the newest first",
			Caller: api.Owner, Scopes: api.Scope(account.Read), Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listRollouts),
		},
		{
			Pattern:  "POST /v1/release-rollouts",
			Summary:  "Draft a rollout",
			Caller:   api.Owner,
			Scopes:   api.Scope(account.Admin),
			Rate:     ratelimit.UserWrite,
			Statuses: []int{http.StatusCreated},
			Handler:  api.Create(createRollout),
		},
		{
			Pattern: "GET /v1/release-rollouts/{rolloutId}", Summary: "Read a rollout, and a page of its assignments",
			Caller: api.Owner, Scopes: api.Scope(account.Read), Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(readRollout),
		},
		{
			Pattern: "POST /v1/release-rollouts/{rolloutId}/actions", Summary: "Start, pause, resume, expand, retry, cancel, roll back or complete it",
			Caller: api.Owner, Scopes: api.Scope(account.Admin), Rate: ratelimit.UserWrite, Handler: api.Handle(actOnRollout),
		},
	}
}
