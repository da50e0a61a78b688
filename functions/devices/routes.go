// Package devices is the function for desk controllers: their owners' routes and their own.
package devices

import (
	"net/http"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/ratelimit"
)

// Routes declares the function's routes.
func Routes() []api.Route {
	read := api.Scope(account.Read)
	admin := api.Scope(account.Admin)
	return []api.Route{
		{
			Pattern: "POST /v1/devices", Summary: "Register a device and get its secret",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: []int{http.StatusCreated}, Handler: api.Create(create),
		},
		{
			Pattern: "GET /v1/devices", Summary: "List devices",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(list),
		},
		{
			Pattern: "GET /v1/devices/{deviceId}", Summary: "Read a device",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readDevice),
		},
		{
			Pattern: "POST /v1/devices/{deviceId}/revoke", Summary: "Revoke a device",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(revoke),
		},
		{
			Pattern: "DELETE /v1/devices/{deviceId}", Summary: "Delete a revoked device",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(remove),
		},
		{
			Pattern: "GET /v1/devices/{deviceId}/config", Summary: "Read a device's config",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readConfig),
		},
		{
			Pattern: "PUT /v1/devices/{deviceId}/config", Summary: "Change the given keys of a device's config",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(configure),
		},
		{
			Pattern: "POST /v1/device/heartbeat", Summary: "Report this device's status",
			Caller: api.Device, Admits: device.InTransfer, Rate: ratelimit.DeviceHeartbeat, Handler: api.Handle(heartbeat),
		},
		{
			Pattern: "GET /v1/device/config", Summary: "Read this device's config",
			Caller: api.Device, Rate: ratelimit.DeviceRead, QueryCredentials: true, Handler: api.Handle(ownConfig),
		},
	}
}
