// Package environments is the function for machines and their connectors.
package environments

import (
	"net/http"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/ratelimit"
)

// Routes declares the function's routes.
func Routes() []api.Route {
	created := []int{http.StatusCreated}
	read := api.Scope(account.Read)
	admin := api.Scope(account.Admin)
	return append(rotationRoutes(), []api.Route{
		{
			Pattern: "POST /v1/t3/connect-sessions", Summary: "Get a code that connects a machine",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Create(invite),
		},
		{
			Pattern: "GET /v1/t3/connect-sessions/{sessionId}", Summary: "See whether a code has been used",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readSession),
		},
		{
			Pattern: "GET /v1/t3/environments", Summary: "List environments",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(list),
		},
		{
			Pattern: "POST /v1/t3/environments/{environmentId}/check", Summary: "Ask a machine whether its hosts answer",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserWrite, Handler: api.Handle(check),
		},
		{
			Pattern: "GET /v1/t3/environments/{environmentId}/snapshot", Summary: "Read an environment's projects and threads",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(snapshot),
			Query: map[string]string{"recent": "1 puts on the first page the threads whose latest turns began last."},
		},
		{
			Pattern: "PUT /v1/t3/environments/{environmentId}", Summary: "Rename an environment, or give a direct one a new address or token",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(change),
		},
		{
			Pattern: "DELETE /v1/t3/environments/{environmentId}", Summary: "Archive an environment, naming it if anything depends on it",
			Details: removeDetails,
			Caller:  api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(remove),
		},
		{
			Pattern: "POST /v1/t3/environments/{environmentId}/archive", Summary: "Archive an environment",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(archiveEnvironment),
		},
		{
			Pattern: "POST /v1/t3/environments/{environmentId}/restore", Summary: "Restore an archived environment",
			Details: restoreDetails,
			Caller:  api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(restore),
		},
		{
			Pattern: "GET /v1/t3/environments/{environmentId}/dependencies", Summary: "See what depends on an environment",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(dependencies),
		},
		{
			Pattern: "GET /v1/t3/environments/{environmentId}/catalogue", Summary: "Read the stored catalogue of providers",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readCatalogue),
		},
		{
			Pattern: "PUT /v1/t3/environments/{environmentId}/catalogue", Summary: "Supply a catalogue of providers",
			Details: catalogueDetails,
			Caller:  api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(registerCatalogue),
		},
		{
			Pattern: "GET /v1/t3/environments/{environmentId}/harnesses", Summary: "Ask which agents and models can run",
			Details: harnessesDetails,
			Query:   map[string]string{"projectId": "Those that cannot start a thread in this project are then unavailable"},
			Caller:  api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(harnesses),
		},
		{
			Pattern: "GET /v1/t3/environments/{environmentId}/capabilities", Summary: "See what an environment can do",
			Details: capabilitiesDetails,
			Caller:  api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(capabilities),
			Query: map[string]string{"refresh": "1 asks the machine first."},
		},
		{
			Pattern: "GET /v1/settings/t3-compatibility", Summary: "Compare each T3 Code with those that this release was tried against",
			Details: compatibilityDetails,
			Caller:  api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(readCompatibility),
		},
		{
			Pattern: "POST /v1/settings/t3-compatibility", Summary: "Ask the machines first, and then compare",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserWrite, Handler: api.Handle(checkCompatibility),
		},
		{
			Pattern: "POST /v1/t3/environments", Summary: "Pair a self-hosted gateway directly with a T3 Code",
			Details: directDetails,
			Caller:  api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Handle(addDirect),
		},
		{
			Pattern: "POST /v1/t3/connect-sessions/redeem", Summary: "Spend a connect code on a direct environment",
			Caller: api.Code, Rate: ratelimit.ConnectRedeem, Statuses: created, Handler: api.Handle(redeem),
		},
		{
			Pattern: "GET /v1/device/environments", Summary: "List the environments that this device can choose",
			Details: deviceEnvironmentsDetails,
			Caller:  api.Device, Rate: ratelimit.DeviceRead, QueryCredentials: true, Handler: api.Handle(choices),
		},
		{
			Pattern: "POST /v1/device/config/environment", Summary: "Choose this device's environment",
			Caller: api.Device, Rate: ratelimit.DeviceWrite, Handler: api.Handle(choose),
		},
		{
			Pattern: "GET /v1/connectors", Summary: "List connectors",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listConnectors),
		},
		{
			Pattern: "DELETE /v1/connectors/{connectorId}", Summary: "Revoke a connector",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(revokeConnector),
		},
		{
			Pattern: "POST /v1/connectors/enroll", Summary: "Spend a connect code and get a connector's secret",
			Caller: api.Code, Rate: ratelimit.ConnectRedeem, Statuses: created, Handler: api.Handle(enrol),
		},
		{
			Pattern: "POST /v1/connectors/ticket", Summary: "Get a ticket that opens the relay socket once",
			Caller: api.Connector, Rate: ratelimit.ConnectorWrite, Statuses: created, Handler: api.Handle(ticket),
		},
		{
			Pattern: "POST /v1/connectors/messages", Summary: "Send a relay frame that is too large for the socket",
			Caller: api.Connector, Handler: api.Handle(upload),
		},
		{
			Pattern: "POST /v1/connectors/self/revoke", Summary: "Revoke this connector",
			Caller: api.Connector, Rate: ratelimit.ConnectorWrite, EvenRevoked: true, Handler: api.Handle(revokeSelf),
		},
	}...)
}
