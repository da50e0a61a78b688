// Package environments is the function for laptops and their connectors.
package environments

import (
	"net/http"

	"agentcontroller/shared/account"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/ratelimit"
)

// Routes declares the function's routes.
func Routes() []api.Route {
	created, read, admin := []int{http.StatusCreated}, api.Scope(account.Read), api.Scope(account.Admin)
	return append(rotationRoutes(), []api.Route{
		{
			Pattern: "POST /v1/t3/connect-sessions", Summary: "Get a code that connects a laptop",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Handle(invite),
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
			Pattern: "POST /v1/t3/environments/{environmentId}/check", Summary: "Ask a laptop whether T3 answers",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserWrite, Handler: api.Handle(check),
		},
		{
			Pattern: "GET /v1/t3/environments/{environmentId}/snapshot", Summary: "Read an environment's projects and threads",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(snapshot),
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
