// Package account is the function for what belongs to an account as a whole,
// and for the routes that need none.
package account

import (
	"net/http"
	"slices"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/ratelimit"
)

// Routes declares the function's routes.
func Routes() []api.Route {
	return slices.Concat(accessRoutes(), providerRoutes(), billingRoutes(), operationsRoutes(), privacyRoutes())
}

func accessRoutes() []api.Route {
	created := []int{http.StatusCreated}
	admin := api.Scope(account.Admin)
	return []api.Route{
		{Pattern: "GET /health", Summary: "Check that the gateway answers, and can store", Caller: api.Public, Handler: api.Handle(checkHealth)},
		{Pattern: "GET /v1/discovery", Summary: "Confirm that an address is a gateway", Caller: api.Public, Handler: api.Handle(discovery)},
		{Pattern: "GET /v1/auth/config", Summary: "Learn how to sign in", Caller: api.Public, Handler: api.Handle(authConfig)},
		{
			Pattern: "POST /v1/users/dev", Summary: "Make a development token (needs ENABLE_DEV_TOKENS and a direct loopback call)",
			Caller: api.Public, Rate: ratelimit.Auth, Statuses: created, Handler: api.Handle(createDevToken),
		},
		{
			Pattern: "POST /v1/tokens", Summary: "Make an API token",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Create(createToken),
		},
		{
			Pattern: "GET /v1/tokens", Summary: "List API tokens and sessions",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listTokens),
		},
		{
			Pattern: "DELETE /v1/tokens/{tokenId}", Summary: "Revoke an API token or a session",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(revokeToken),
		},
		{
			Pattern: "POST /v1/tokens/revoke", Summary: "Revoke a token by its secret, for agentctl logout",
			Caller: api.Code, Rate: ratelimit.Auth, LongCode: true, Handler: api.Handle(surrenderToken),
		},
		{
			Pattern: "POST /v1/operator/tokens", Summary: "Create, list or revoke tokens as the operator, for agentctl token",
			Caller: api.Operator, Handler: api.Create(operateTokens),
		},
		{
			Pattern: "POST /v1/operator/sign-in-links", Summary: "Make a sign-in link as the operator, for agentctl token link",
			Caller: api.Operator, Statuses: created, Handler: api.Create(createOperatorLink),
		},
		{
			Pattern: "POST /v1/sign-in-links", Summary: "Make a link that signs one browser in",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Create(createLink),
		},
		{
			Pattern: "GET /v1/sign-in-links/{linkId}", Summary: "See whether a sign-in link has been used",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserRead, Handler: api.Handle(getLink),
		},
		{
			Pattern: "POST /v1/sessions", Summary: "Spend a sign-in link's code on a session",
			Caller: api.Code, Rate: ratelimit.Auth, LongCode: true, Statuses: created, Handler: api.Handle(signIn),
		},
		{
			Pattern: "GET /v1/session", Summary: "Read the caller's account and token, and the gateway's address",
			Caller: api.Owner, Scopes: account.AllScopes(), Rate: ratelimit.UserRead, Handler: api.Handle(whoami),
		},
		{
			Pattern: "DELETE /v1/session", Summary: "Sign out: revoke the calling session",
			Caller: api.Owner, Scopes: account.AllScopes(), Rate: ratelimit.UserWrite, Handler: api.Handle(signOut),
		},
		{
			Pattern: "POST /v1/logins", Summary: "Ask an owner for a token, for agentctl login",
			Caller: api.Public, Rate: ratelimit.Auth, Statuses: created, Handler: api.Handle(startLogin),
		},
		{
			Pattern: "POST /v1/logins/{userCode}/poll", Summary: "Learn a login's verdict, with its secret",
			Caller: api.Code, Handler: api.Handle(pollLogin),
		},
		{
			Pattern: "GET /v1/logins/{userCode}", Summary: "See what a login asks for",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserRead, Handler: api.Handle(getLogin),
		},
		{
			Pattern: "POST /v1/logins/{userCode}/confirm", Summary: "Give a login its token",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: decideLogin(account.LoginConfirmed),
		},
		{
			Pattern: "POST /v1/logins/{userCode}/deny", Summary: "Refuse a login",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: decideLogin(account.LoginDenied),
		},
		{
			Pattern: "GET /v1/onboarding", Summary: "Read how far setting up has come",
			Caller: api.Owner, Scopes: api.Scope(account.Read), Rate: ratelimit.UserRead, Handler: api.Handle(getOnboarding),
		},
		{
			Pattern: "PUT /v1/onboarding", Summary: "Save progress in setting up",
			Caller: api.Owner, Scopes: admin, Rate: ratelimit.UserWrite, Handler: api.Handle(putOnboarding),
		},
		{
			Pattern: "GET /v1/audit", Summary: "Read the audit log",
			Caller: api.Owner, Scopes: api.Scope(account.Read), Rate: ratelimit.UserRead, Paged: true, Handler: api.Handle(listAudit),
		},
	}
}
