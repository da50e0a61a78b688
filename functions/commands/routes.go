// Package commands is the function that takes intents, and reads and decides commands.
package commands

import (
	"net/http"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/ratelimit"
)

// Routes declares the function's routes.
func Routes() []api.Route { return append(ownerRoutes(), deviceRoutes()...) }

var (
	// mayGoOn is 202 while the work goes on after the reply, and 200 when it is over or held.
	mayGoOn        = []int{http.StatusAccepted, http.StatusOK}
	operationQuery = map[string]string{"operation": "intent.submit by default"}
)

func ownerRoutes() []api.Route {
	read := api.Scope(account.Read)
	approver := api.Scope(account.Approve)
	return []api.Route{
		{
			Pattern: "POST /v1/intents", Summary: "Send an intent (answers need the approve scope, the rest send)",
			Details: intentDetails,
			Caller:  api.Owner, Scopes: api.Scope(account.Send, account.Approve), Rate: ratelimit.UserWrite,
			ReceiptFirst: true, Statuses: mayGoOn, Handler: api.Handle(submit),
		},
		{
			Pattern: "GET /v1/requests/{clientRequestId}", Summary: "Find what became of a request",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Query: operationQuery, Handler: api.Handle(receipt(command.LaunchOperation)),
		},
		{
			Pattern: "GET /v1/commands", Summary: "List commands",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(list),
		},
		{
			Pattern: "GET /v1/commands/{commandId}", Summary: "Read a command, and what blocks its agent",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(progress),
		},
		{
			Pattern: "GET /v1/commands/{commandId}/events", Summary: "Read a command's history",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(history),
		},
		{
			Pattern: "POST /v1/commands/{commandId}/cancel", Summary: "Withdraw a command that the machine cannot have yet",
			Details: cancelDetails,
			Caller:  api.Owner, Scopes: api.Scope(account.Send), Rate: ratelimit.UserWrite, Handler: api.Handle(cancel),
		},
		{
			Pattern: "POST /v1/commands/{commandId}/withdraw", Summary: "Ask that a command not start, even if the machine has it",
			Details: withdrawDetails,
			Caller:  api.Owner, Scopes: api.Scope(account.Send), Rate: ratelimit.UserWrite, Statuses: mayGoOn, Handler: api.Handle(withdraw),
		},
		{
			Pattern: "POST /v1/commands/{commandId}/approve", Summary: "Release a hold",
			Details: releaseDetails,
			Caller:  api.Owner, Scopes: approver, Rate: ratelimit.UserWrite, Statuses: mayGoOn, Handler: api.Handle(decide(true)),
		},
		{
			Pattern: "POST /v1/commands/{commandId}/reject", Summary: "Reject a hold",
			Caller: api.Owner, Scopes: approver, Rate: ratelimit.UserWrite, Handler: api.Handle(decide(false)),
		},
	}
}

func deviceRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "POST /v1/device/intents", Summary: "Send an intent from this device",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, ReceiptFirst: true, Statuses: mayGoOn, Handler: api.Handle(submit),
		},
		{
			Pattern: "GET /v1/device/requests/{clientRequestId}", Summary: "Find what became of this device's request",
			Caller: api.Device, Rate: ratelimit.DeviceRead, Query: operationQuery, Handler: api.Handle(receipt(command.CreateOperation)),
		},
		{
			Pattern: "GET /v1/device/outcomes/{outcomeId}", Summary: "Follow a command or a macro's run of this device's, by its id",
			Caller: api.Device, Rate: ratelimit.DeviceRead, Handler: api.Handle(outcome),
		},
		{
			Pattern: "GET /v1/device/approvals", Summary: "Poll for holds, approvals and questions",
			Details: deviceApprovalsDetails,
			Caller:  api.Device, Rate: ratelimit.DeviceRead, QueryCredentials: true, Handler: api.Handle(approvals),
		},
		{
			Pattern: "POST /v1/device/approvals/{commandId}/approve", Summary: "Release a hold from this device",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, Statuses: mayGoOn, Handler: api.Handle(decide(true)),
		},
		{
			Pattern: "POST /v1/device/approvals/{commandId}/reject", Summary: "Reject a hold from this device",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, Handler: api.Handle(decide(false)),
		},
	}
}
