package identity

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/jonboulle/clockwork"
	"golang.org/x/oauth2"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/settings"
)

// OIDC is an OpenID Connect issuer.
type OIDC struct {
	settings settings.SignIn
	keys     keyRing
	// endpoints is read again with the keys.
	endpoints atomic.Pointer[oidc.ProviderConfig]
}

func newOIDC(s settings.SignIn, clock clockwork.Clock) *OIDC {
	o := &OIDC{settings: s}
	o.keys.fetch = func(ctx context.Context, into any) error {
		endpoints, err := o.discover(ctx)
		if err != nil {
			return err
		}
		return getJSON(ctx, "its keys", endpoints.JWKSURL, "", into)
	}
	o.keys.clock = clock
	return o
}

// Issuer has no trailing slash, whichever way the operator typed it.
func (o *OIDC) Issuer() string { return strings.TrimRight(o.settings.OIDCIssuer, "/") }

func (o *OIDC) discover(ctx context.Context) (*oidc.ProviderConfig, error) {
	var found oidc.ProviderConfig
	if err := getJSON(ctx, "its configuration", o.Issuer()+"/.well-known/openid-configuration", "", &found); err != nil {
		return nil, err
	}
	if strings.TrimRight(found.IssuerURL, "/") != o.Issuer() {
		return nil, outage("its configuration names another issuer than OIDC_ISSUER")
	}
	o.endpoints.Store(&found)
	return &found, nil
}

type profileClaims struct {
	Subject string `json:"sub"`
	Party   string `json:"azp"`
	Name    string `json:"name"`
	Email   string `json:"email"`
	// Some issuers write it as text.
	Verified any `json:"email_verified"`
}

func (c profileClaims) verifiedEmail() string {
	if c.Verified == true || c.Verified == "true" {
		return cleanEmail(c.Email)
	}
	return ""
}

// Verify implements Provider.
func (o *OIDC) Verify(ctx context.Context, jwt string, _ []string) (Person, error) {
	person, _, err := o.verify(ctx, jwt)
	person.accessToken = jwt
	return person, err
}

func (o *OIDC) verify(ctx context.Context, jwt string) (_ Person, nonce string, _ error) {
	var claims profileClaims
	token, err := o.keys.verify(ctx, jwt, &claims)
	ours := func(others settings.List) func(string) bool {
		return func(name string) bool { return name == o.settings.OIDCClientID || slices.Contains(others, name) }
	}
	switch {
	case err != nil:
		return Person{}, "", err
	case strings.TrimRight(token.Issuer, "/") != o.Issuer():
		return Person{}, "", refuse("it is from another issuer")
	case !slices.ContainsFunc(token.Audience, ours(o.settings.OIDCAudiences)):
		return Person{}, "", refuse("it is for another audience")
	case claims.Party != "" && !ours(o.settings.OIDCParties)(claims.Party):
		return Person{}, "", refuse("it was issued to another party")
	}
	return Person{Subject: token.Subject, IssuedAt: token.IssuedAt, Email: claims.verifiedEmail(), Name: claims.Name}, token.Nonce, nil
}

// Describe implements Provider. Many issuers keep the address out of their tokens.
func (o *OIDC) Describe(ctx context.Context, person Person) (Person, error) {
	address := o.endpoints.Load().UserInfoURL
	if person.Email != "" || address == "" {
		return person, nil
	}
	var claims profileClaims
	err := getJSON(ctx, "a profile", address, person.accessToken, &claims)
	// A refusal only means that this token opens no profile, which leaves the address unverified.
	if _, refused := errors.AsType[refusedCall](err); !refused {
		person.Unasked = err
	}
	if err == nil && claims.Subject == person.Subject {
		person.Email = claims.verifiedEmail()
		person.Name = cmp.Or(person.Name, claims.Name)
	}
	return person, nil
}

// flow asks the issuer anew, so that a browser is not sent to one that is down.
func (o *OIDC) flow(ctx context.Context, redirectURL string) (*oauth2.Config, error) {
	endpoints, err := o.discover(ctx)
	if err != nil {
		return nil, err
	}
	flow := &oauth2.Config{
		ClientID: o.settings.OIDCClientID, ClientSecret: o.settings.OIDCClientSecret, RedirectURL: redirectURL,
		Endpoint: oauth2.Endpoint{AuthURL: endpoints.AuthURL, TokenURL: endpoints.TokenURL}, Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}
	if flow.ClientSecret == "" {
		flow.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return flow, nil
}

// nonceOf ties an ID token to the browser that holds the verifier, even at an issuer that ignores PKCE.
func nonceOf(challenge string) string { return ident.Hash(challenge) }

// AuthorizationURL is the issuer's sign-in page, for a PKCE challenge of the method S256.
func (o *OIDC) AuthorizationURL(ctx context.Context, redirectURL, state, challenge string) (string, error) {
	flow, err := o.flow(ctx, redirectURL)
	if err != nil {
		return "", err
	}
	return flow.AuthCodeURL(state, oidc.Nonce(nonceOf(challenge)),
		oauth2.SetAuthURLParam("code_challenge", challenge), oauth2.SetAuthURLParam("code_challenge_method", "S256")), nil
}

// Exchange spends the code with which a browser came back.
func (o *OIDC) Exchange(ctx context.Context, redirectURL, code, verifier string) (Person, error) {
	flow, err := o.flow(ctx, redirectURL)
	if err != nil {
		return Person{}, err
	}
	tokens, err := flow.Exchange(context.WithValue(ctx, oauth2.HTTPClient, client), code, oauth2.VerifierOption(verifier))
	if refusal, answered := errors.AsType[*oauth2.RetrieveError](err); answered && refusal.Response.StatusCode < http.StatusInternalServerError {
		return Person{}, fault.New(
			fault.Unauthenticated,
			"sign_in_refused",
			"The identity provider refused this sign-in (%.60s). Start it again.",
			cmp.Or(refusal.ErrorCode, refusal.Response.Status),
		)
	} else if err != nil {
		return Person{}, outage("it gave no tokens for the code")
	}
	idToken, _ := tokens.Extra("id_token").(string)
	person, nonce, err := o.verify(ctx, idToken)
	if err == nil && nonce != nonceOf(oauth2.S256ChallengeFromVerifier(verifier)) {
		return Person{}, refuse("it belongs to another browser's sign-in")
	}
	person.accessToken = tokens.AccessToken
	return person, err
}
