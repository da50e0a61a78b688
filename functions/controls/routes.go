// Package controls is the function for what a controller offers: profiles, saved actions, macros and layouts.
package controls

import (
	"net/http"
	"slices"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/ratelimit"
)

// Routes declares the function's routes.
func Routes() []api.Route {
	return slices.Concat(profileRoutes(), actionRoutes(), macroRoutes(), layoutRoutes())
}

var (
	// Whoever edits any of these chooses what a device can run, so that needs admin.
	read, send, admin = api.Scope(account.Read), api.Scope(account.Send), api.Scope(account.Admin)

	created = []int{http.StatusCreated}
	// mayGoOn is 202 while the work goes on after the reply, and 200 when it is over or held.
	mayGoOn = []int{http.StatusAccepted, http.StatusOK}
)

func profileRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "GET /v1/device-profiles", Summary: "List the built-in profiles and, with a token that can read, the account's own",
			Caller: api.Public, Rate: ratelimit.UserRead, Handler: api.Handle(listProfiles),
		},
		{
			Pattern: "POST /v1/device-profiles", Summary: "Make a custom profile",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Create(createProfile),
		},
		{
			Pattern: "PUT /v1/device-profiles/{profileId}", Summary: "Change a custom profile",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(updateProfile),
		},
		{
			Pattern: "DELETE /v1/device-profiles/{profileId}", Summary: "Delete a custom profile that no device has",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(deleteProfile),
		},
		{
			Pattern: "PUT /v1/devices/{deviceId}/profile", Summary: "Give a device another profile",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(assignProfile),
		},
	}
}

func actionRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "GET /v1/actions", Summary: "List saved actions",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listActions),
		},
		{
			Pattern: "POST /v1/actions", Summary: "Save a prompt, shell command, capture or macro",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Create(createAction),
		},
		{
			Pattern: "GET /v1/actions/{actionId}", Summary: "Read a saved action",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readAction),
		},
		{
			Pattern: "PUT /v1/actions/{actionId}", Summary: "Change a saved action",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(updateAction),
		},
		{
			Pattern: "DELETE /v1/actions/{actionId}", Summary: "Delete a saved action, and take it out of layouts",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(deleteAction),
		},
		{
			Pattern: "POST /v1/actions/{actionId}/run", Summary: "Run a saved action",
			Caller: api.Owner, Scopes: send, Rate: ratelimit.UserWrite, ReceiptFirst: true, Statuses: mayGoOn, Handler: api.Handle(runOwnAction),
		},
		{
			Pattern: "GET /v1/macro-runs/{runId}", Summary: "Read how far a macro has come",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readRun),
		},
		{
			Pattern: "POST /v1/device/actions/{actionId}/run", Summary: "Run one of this device's controls",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, ReceiptFirst: true, Statuses: mayGoOn, Handler: api.Handle(runAction),
		},
	}
}

func macroRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "GET /v1/macros", Summary: "List macros of the older kind, each one intent",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listMacros),
		},
		{
			Pattern: "POST /v1/macros", Summary: "Save an older macro",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Create(createMacro),
		},
		{
			Pattern: "DELETE /v1/macros/{macroId}", Summary: "Delete an older macro",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(deleteMacro),
		},
		{
			Pattern: "POST /v1/macros/{macroId}/run", Summary: "Run an older macro",
			Caller: api.Owner, Scopes: send, Rate: ratelimit.UserWrite, ReceiptFirst: true, Statuses: mayGoOn, Handler: api.Handle(runMacro),
		},
		{
			Pattern: "GET /v1/device/macros", Summary: "List the older macros for this device",
			Caller: api.Device, Rate: ratelimit.DeviceRead, QueryCredentials: true, Handler: api.Handle(pickMacros),
		},
		{
			Pattern: "POST /v1/device/macros/{macroId}/run", Summary: "Run an older macro from this device",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, ReceiptFirst: true, Statuses: mayGoOn, Handler: api.Handle(runMacro),
		},
	}
}

func layoutRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "GET /v1/devices/{deviceId}/controls", Summary: "Read a device's layout",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readLayout),
		},
		{
			Pattern: "PUT /v1/devices/{deviceId}/controls", Summary: "Give a device a new layout",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(saveLayout),
		},
		{
			Pattern: "GET /v1/device/controls", Summary: "Poll for this device's layout",
			Caller: api.Device, Rate: ratelimit.DeviceRead, QueryCredentials: true, Handler: api.Handle(ownLayout),
		},
		{
			Pattern: "POST /v1/device/controls/ack", Summary: "Say that this device shows a layout",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, Handler: api.Handle(acknowledge),
		},
	}
}
