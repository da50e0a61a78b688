package connections

import (
	"context"
	"net/http"
	"net/url"

	"agentcontroller/shared/clients/oauth"
	"agentcontroller/shared/feature/tools"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

const (
	callbackPath = "/v1/oauth/callback"
	documentPath = "/v1/oauth/client.json"
)

var callbackQuery = map[string]string{"state": "Names the sign-in", "code": "On success", "iss": "The authorization server", "error": "On failure"}

func oauthRoutes() []api.Route {
	return []api.Route{
		owner(account.Admin, api.Route{
			Pattern: "POST /v1/connections/{connectionId}/authorize", Summary: "Start a sign-in with OAuth",
			Details: authorizeDetails, Handler: api.Handle(authorize),
		}),
		{
			Pattern: "GET " + callbackPath, Summary: "Send a browser from a provider's sign-in page to the console",
			Caller: api.Public, Statuses: []int{http.StatusTemporaryRedirect}, Query: callbackQuery, Handler: api.Handle(callback),
		},
		{Pattern: "GET " + documentPath, Summary: "Describe this gateway to authorization servers", Caller: api.Public, Handler: api.Handle(showDocument)},
		owner(
			account.Admin,
			api.Route{
				Pattern: "POST /v1/connection-authorizations",
				Summary: "Finish a sign-in with OAuth, and try the connection",
				Handler: api.Handle(finishAuthorization),
			},
		),
	}
}

type authorization struct {
	URL string `json:"authorizationUrl" doc:"For the owner's browser, within 15 minutes."`
}

// authorize brings the browser back to the address that it uses now, where it is signed in.
func authorize(ctx context.Context, call *api.Call, in tools.AuthorizeRequest) (authorization, error) {
	page, err := call.App.Tools.Authorize(ctx, call.Caller.Actor, call.Param("connectionId"), in, clientDocument(call))
	return authorization{page}, err
}

func clientDocument(call *api.Call) oauth.ClientDocument {
	return oauth.NewClientDocument(call.OwnOrigin()+documentPath, call.OwnOrigin()+callbackPath)
}

func showDocument(_ context.Context, call *api.Call, _ api.NoBody) (oauth.ClientDocument, error) {
	return clientDocument(call), nil
}

// callback finishes nothing: whoever was sent a stranger's sign-in link would hand that stranger their account.
func callback(_ context.Context, call *api.Call, _ api.NoBody) (api.File, error) {
	given := call.Request.URL.Query()
	kept := url.Values{}
	for name := range callbackQuery {
		if given.Has(name) {
			kept.Set(name, given.Get(name))
		}
	}
	return api.File{Location: "/#/connections/authorized?" + kept.Encode()}, nil
}

func finishAuthorization(ctx context.Context, call *api.Call, in tools.AuthorizationAnswer) (tools.Authorized, error) {
	return call.App.Tools.FinishAuthorization(ctx, call.Caller.Actor, in)
}
