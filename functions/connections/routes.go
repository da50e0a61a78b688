// Package connections is the function for the services that agents use: connections, grants, cards and tool calls.
package connections

import (
	"net/http"
	"slices"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/ratelimit"
)

// Routes declares the function's routes.
func Routes() []api.Route {
	return slices.Concat(connectionRoutes(), oauthRoutes(), cardRoutes(), appRoutes(), agentRoutes())
}

var created = []int{http.StatusCreated}

// owner declares an owner's route, whose rate class follows from its scope.
func owner(scope account.Scope, route api.Route) api.Route {
	route.Caller = api.Owner
	route.Scopes = api.Scope(scope)
	route.Rate = ratelimit.UserWrite
	if scope == account.Read {
		route.Rate = ratelimit.UserRead
	}
	return route
}

func connectionRoutes() []api.Route {
	const one = "/v1/connections/{connectionId}"
	return []api.Route{
		owner(account.Read, api.Route{Pattern: "GET /v1/connections/catalog", Summary: "List the catalogue of services", Handler: api.Handle(listServices)}),
		owner(account.Read, api.Route{Pattern: "GET /v1/connections", Summary: "List connections", Handler: api.Handle(listConnections)}),
		owner(account.Admin, api.Route{
			Pattern: "POST /v1/connections", Summary: "Connect a service, and try it",
			Details: connectDetails, Statuses: created, Handler: api.Handle(createConnection),
		}),
		owner(account.Read, api.Route{Pattern: "GET " + one, Summary: "Read a connection", Handler: api.Handle(readConnection)}),
		owner(account.Admin, api.Route{Pattern: "PUT " + one, Summary: "Change the given fields of a connection", Handler: api.Handle(updateConnection)}),
		owner(account.Admin, api.Route{Pattern: "DELETE " + one, Summary: "Remove a connection and its credential", Handler: api.Handle(removeConnection)}),
		owner(
			account.Admin,
			api.Route{Pattern: "POST " + one + "/test", Summary: "Try a connection, and list its tools afresh", Handler: api.Handle(testConnection)},
		),
		owner(account.Read, api.Route{
			Pattern: "GET " + one + "/catalog", Summary: "List a connection's tools, with their permissions", Paged: true,
			Query: map[string]string{"query": "Only the tools that fit these words"}, Handler: api.Handle(listTools),
		}),
		owner(
			account.Admin,
			api.Route{Pattern: "PUT " + one + "/permissions", Summary: "Allow, deny or ask first for some tools", Handler: api.Handle(setPermissions)},
		),
		owner(account.Admin, api.Route{
			Pattern: "POST " + one + "/test-runs", Summary: "Run one tool as its owner",
			Details: testRunDetails, Handler: api.Handle(testTool),
		}),
		owner(account.Read, api.Route{Pattern: "GET " + one + "/grants", Summary: "List a connection's grants", Handler: api.Handle(listGrants)}),
		owner(
			account.Admin,
			api.Route{
				Pattern:  "POST " + one + "/grants",
				Summary:  "Grant a connection to a project, an environment or the account",
				Statuses: created,
				Handler:  api.Create(grant),
			},
		),
		owner(account.Admin, api.Route{
			Pattern: "DELETE " + one + "/grants/{grantId}", Summary: "Revoke a grant",
			Details: revokeGrantDetails,
			Query:   map[string]string{"forget": "1 also lets a wider grant apply in its place"}, Handler: api.Handle(revokeGrant),
		}),
		// Not read, which the token that an agent can reach has.
		{
			Pattern: "GET /v1/tool-calls/{callId}", Summary: "Wait up to 5 s for a call, and read its result",
			Caller: api.Owner, Scopes: api.Scope(account.Approve), Rate: ratelimit.UserRead, Handler: api.Handle(readCall),
		},
	}
}

func cardRoutes() []api.Route {
	const intent, approval = "/v1/connection-intents/{intentId}", "/v1/tool-approvals/{approvalId}"
	filter := map[string]string{"status": "pending by default, another status, or all", "threadId": "Only this thread's"}
	return []api.Route{
		owner(
			account.Read,
			api.Route{
				Pattern: "GET /v1/connection-intents",
				Summary: "List agents' requests for services",
				Paged:   true,
				Query:   filter,
				Handler: api.Handle(listIntents),
			},
		),
		owner(account.Read, api.Route{
			Pattern: "GET " + intent, Summary: "Read such a request",
			Details: requestDetails, Handler: api.Handle(readIntent),
		}),
		owner(
			account.Read,
			api.Route{Pattern: "GET " + intent + "/setup-options", Summary: "Learn how it can be completed", Handler: api.Handle(setupOptions)},
		),
		owner(
			account.Approve,
			api.Route{Pattern: "POST " + intent + "/provider", Summary: "Agree to an aggregator for it", Handler: api.Handle(chooseProvider)},
		),
		owner(account.Approve, api.Route{
			Pattern: "POST " + intent + "/complete", Summary: "Grant a connection, and continue the thread",
			Details: completeDetails, Handler: api.Handle(completeIntent),
		}),
		owner(
			account.Approve,
			api.Route{Pattern: "POST " + intent + "/decline", Summary: "Decline it, and tell the agent", Handler: api.Handle(declineIntent)},
		),
		owner(
			account.Read,
			api.Route{
				Pattern: "GET /v1/tool-approvals",
				Summary: "List the calls that need approval",
				Paged:   true,
				Query:   filter,
				Handler: api.Handle(listApprovals),
			},
		),
		owner(account.Read, api.Route{Pattern: "GET " + approval, Summary: "Read such a call", Handler: api.Handle(readApproval)}),
		owner(
			account.Approve,
			api.Route{Pattern: "POST " + approval + "/approve", Summary: "Allow that exact call once, and tell the agent", Handler: api.Handle(approve)},
		),
		owner(account.Approve, api.Route{Pattern: "POST " + approval + "/reject", Summary: "Reject it, and tell the agent", Handler: api.Handle(reject)}),
	}
}

func agentRoutes() []api.Route {
	agent := func(pattern, summary string, rate ratelimit.Class, handler api.Handler) api.Route {
		return api.Route{Pattern: pattern, Summary: summary, Caller: api.Agent, Rate: rate, Handler: handler}
	}
	return []api.Route{
		{
			Pattern: "POST /v1/connectors/agent-tokens", Summary: "Get a token for one thread's agent",
			Caller: api.Connector, Rate: ratelimit.ConnectorWrite, Statuses: created, Handler: api.Handle(issueToken),
		},
		agent("POST /v1/agent/connections/search", "Find services", ratelimit.AgentRead, api.Handle(searchConnections)),
		agent("POST /v1/agent/connections/request", "Ask the owner for a service", ratelimit.AgentWrite, api.Handle(requestConnection)),
		agent("POST /v1/agent/tools/search", "Find tools that this thread may use", ratelimit.AgentRead, api.Handle(searchTools)),
		agent("POST /v1/agent/tools/describe", "Read a tool's definition", ratelimit.AgentRead, api.Handle(describeTool)),
		{
			Pattern: "POST /v1/agent/tools/execute", Summary: "Run a tool, or ask for its approval",
			Details: executeDetails, Caller: api.Agent, Rate: ratelimit.AgentWrite, Handler: api.Handle(execute),
		},
		agent("POST /v1/agent/tools/batch", "Run up to 10 reads", ratelimit.AgentWrite, api.Handle(executeBatch)),
		agent("GET /v1/agent/tool-calls/{callId}", "Wait up to 5 s for one of this thread's calls", ratelimit.AgentRead, api.Handle(readCall)),
		agent("POST /v1/agent/notify", "Tell the owner something, once for its key", ratelimit.AgentWrite, api.Handle(notifyOwner)),
		agent("POST /v1/agent/jobs/start", "Ask to run a long process on the machine", ratelimit.AgentWrite, api.Handle(startProcess)),
		{
			Pattern: "POST /v1/agent/jobs/status", Summary: "Read one of this thread's jobs",
			Details: jobDetails, Caller: api.Agent, Rate: ratelimit.AgentRead, Handler: api.Handle(readProcess),
		},
		agent("POST /v1/agent/jobs/cancel", "Cancel one of this thread's jobs", ratelimit.AgentWrite, api.Handle(cancelProcess)),
	}
}
