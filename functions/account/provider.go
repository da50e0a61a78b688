package account

import (
	"context"
	"crypto/rand"
	_ "embed" // for the page
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/settings"
)

const callbackPath = "/v1/auth/callback"

func providerRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "POST /v1/auth/authorizations", Summary: "Start a sign-in with the OIDC issuer",
			Caller: api.Public, Rate: ratelimit.Auth, Handler: api.Handle(authorize),
		},
		{
			Pattern: "GET " + callbackPath, Summary: "Send a browser from the issuer's sign-in page to the console",
			Caller: api.Public, Statuses: []int{http.StatusTemporaryRedirect}, Handler: api.Handle(callback),
			Query: map[string]string{"state": "As it was sent", "code": "On success", "error": "On failure"},
		},
		{Pattern: "GET /v1/auth/clerk", Summary: "The page that signs a browser in with Clerk", Caller: api.Public, Handler: api.Handle(clerkPage)},
		{
			Pattern: "POST /v1/auth/sessions", Summary: "Spend the identity provider's code or JWT on a session",
			Caller: api.Code, Rate: ratelimit.Auth, Statuses: []int{http.StatusCreated}, Handler: api.Handle(signInWithProvider),
		},
	}
}

type signInPage struct {
	URL string `json:"authorizationUrl"`
}

// authorize brings the browser back to the address that it uses now, where its verifier is.
func authorize(ctx context.Context, call *api.Call, in accounts.AuthorizationRequest) (signInPage, error) {
	page, err := call.App.Accounts.AuthorizationURL(ctx, in, call.OwnOrigin()+callbackPath)
	return signInPage{page}, err
}

// callback renames code, which the console's sign-in screen would take for a link's.
func callback(_ context.Context, call *api.Call, _ api.NoBody) (api.File, error) {
	kept := url.Values{"state": {call.Query("state")}, "grant": {call.Query("code")}, "error": {call.Query("error")}}
	return api.File{Location: "/#/sign-in?" + kept.Encode()}, nil
}

func signInWithProvider(ctx context.Context, call *api.Call, in accounts.ProviderSignIn) (accounts.IssuedToken, error) {
	return call.App.Accounts.SignInWithProvider(ctx, in, call.OwnOrigin()+callbackPath, call.Origins())
}

//go:embed clerk.html
var clerkHTML string

func clerkKey(s settings.Settings) string {
	if s.AuthProvider != settings.Clerk {
		return ""
	}
	return s.ClerkPublishableKey
}

// clerkPage is apart from the console, so that only this page's policy admits Clerk's script.
func clerkPage(_ context.Context, call *api.Call, _ api.NoBody) (api.File, error) {
	key := clerkKey(call.App.Settings)
	host := call.App.Settings.ClerkHost()
	nonce := rand.Text()
	if err := call.CheckTLS(); err != nil {
		return api.File{}, err
	}
	if key == "" {
		return api.File{}, fault.New(
			fault.Conflict,
			"provider_not_configured",
			"Signing in with Clerk needs the settings CLERK_SECRET_KEY and CLERK_PUBLISHABLE_KEY.",
		)
	}
	return api.File{
		Data: []byte(strings.NewReplacer("{{key}}", html.EscapeString(key), "{{host}}", host, "{{nonce}}", nonce).Replace(clerkHTML)),
		Header: map[string]string{
			"content-type": "text/html; charset=utf-8",
			"content-security-policy": fmt.Sprintf("default-src 'none'; script-src 'nonce-%s' https://%s; connect-src https://%[2]s; "+
				"worker-src blob:; base-uri 'none'; frame-ancestors 'none'", nonce, host),
		},
	}, nil
}
