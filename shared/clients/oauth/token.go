package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"agentcontroller/shared/clients/scrub"
	"agentcontroller/shared/protocol"
)

const maxTokenBytes = 32 << 10

// deadGrants are the errors that only a new sign-in mends. The last is GitHub's word for the first.
var deadGrants = []string{"invalid_grant", "invalid_client", "unauthorized_client", "invalid_scope", "bad_refresh_token"}

// Tokens are what an Authority gave.
type Tokens struct {
	Access, Refresh string
	// Life is zero, and Scopes nil, where it does not tell.
	Life   time.Duration
	Scopes []string
}

// NewVerifier makes the secret of PKCE.
func NewVerifier() string { return oauth2.GenerateVerifier() }

// SignInURL is the page at which the owner agrees.
func (a Authority) SignInURL(as Registration, state, verifier string) string {
	config := oauth2.Config{ClientID: as.ID, RedirectURL: as.RedirectURI, Scopes: a.Scopes, Endpoint: oauth2.Endpoint{AuthURL: a.AuthorizeURL}}
	return config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", a.Resource))
}

// CheckIssuer refuses a code from another authority than the one that was asked, which must not be sent on (RFC 9207).
func (a Authority) CheckIssuer(iss string) error {
	if iss != a.Issuer && (iss != "" || a.NamesIssuer) {
		return failed("The answer did not come from the authorization server that was asked. Sign in again.")
	}
	return nil
}

// Exchange spends a code.
func (c Client) Exchange(ctx context.Context, authority Authority, as Registration, code, verifier string) (Tokens, error) {
	return c.tokens(ctx, authority, as, url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {as.RedirectURI},
	})
}

// Refresh gives new tokens. Its error has the code protocol.ToolSignIn when the refresh token is dead.
func (c Client) Refresh(ctx context.Context, authority Authority, as Registration, refreshToken string) (Tokens, error) {
	tokens, err := c.tokens(ctx, authority, as, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}})
	tokens.Refresh = cmp.Or(tokens.Refresh, refreshToken)
	return tokens, err
}

// tokens goes through clientcredentials, the one part of the library that lets a refresh name its resource.
func (c Client) tokens(ctx context.Context, authority Authority, as Registration, form url.Values) (Tokens, error) {
	form.Set("resource", authority.Resource)
	// The style is always set, or the library would try both and spend the grant twice.
	config := clientcredentials.Config{
		ClientID:       as.ID,
		ClientSecret:   as.Secret,
		TokenURL:       authority.TokenURL,
		EndpointParams: form,
		AuthStyle:      oauth2.AuthStyleInParams,
	}
	if as.Method == methodBasic {
		config.AuthStyle = oauth2.AuthStyleInHeader
	}
	trip, client := c.trip()
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case trip.err != nil:
		return Tokens{}, unreachable("token endpoint", trip.err)
	case refused:
		return Tokens{}, explain(refusal, scrub.Of("", as.Secret, form.Get("code"), form.Get("code_verifier"), form.Get("refresh_token")))
	case err != nil, len(token.AccessToken)+len(token.RefreshToken) > maxTokenBytes:
		return Tokens{}, failed("The authorization server's answer holds no token that can be used.")
	}
	tokens := Tokens{Access: token.AccessToken, Refresh: token.RefreshToken}
	if !token.Expiry.IsZero() {
		tokens.Life = max(time.Until(token.Expiry).Round(time.Second), time.Second)
	}
	if scope, _ := token.Extra("scope").(string); scope != "" && len(scope) <= maxScopeBytes {
		tokens.Scopes = strings.FieldsFunc(scope, func(r rune) bool { return r == ' ' || r == ',' }) // GitHub uses commas
	}
	return tokens, nil
}

func explain(refusal *oauth2.RetrieveError, secrets scrub.Secrets) error {
	code := protocol.ToolFailed
	status := refusal.Response.StatusCode
	if status < http.StatusInternalServerError && (status == http.StatusUnauthorized || slices.Contains(deadGrants, refusal.ErrorCode)) {
		code = protocol.ToolSignIn
	}
	reason := cmp.Or(strings.TrimSpace(refusal.ErrorCode+" "+refusal.ErrorDescription), fmt.Sprint("HTTP ", status))
	return &protocol.ToolError{Code: code, Message: fmt.Sprintf("The authorization server gave no token (%.300s).", secrets.Text(reason))}
}
