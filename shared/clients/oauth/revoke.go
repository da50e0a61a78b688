package oauth

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Revoke ends tokens at their Authority (RFC 7009). One that offers no way to do so is no error.
func (c Client) Revoke(ctx context.Context, authority Authority, as Registration, tokens Tokens) error {
	metadata, err := c.metadata(ctx, authority.Issuer)
	if err != nil || metadata.RevocationEndpoint == "" {
		return err
	}
	if err := c.revoke(ctx, metadata.RevocationEndpoint, as, "refresh_token", tokens.Refresh); err != nil {
		return err
	}
	return c.revoke(ctx, metadata.RevocationEndpoint, as, "access_token", tokens.Access)
}

func (c Client) revoke(ctx context.Context, endpoint string, as Registration, kind, token string) error {
	if token == "" {
		return nil
	}
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	if as.Method != methodBasic {
		form.Set("client_id", as.ID)
	}
	if as.Method == methodPost {
		form.Set("client_secret", as.Secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return unreachable("revocation endpoint", err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if as.Method == methodBasic {
		request.SetBasicAuth(url.QueryEscape(as.ID), url.QueryEscape(as.Secret))
	}
	_, client := c.trip()
	response, err := client.Do(request)
	if err != nil {
		return unreachable("revocation endpoint", err)
	}
	defer response.Body.Close()
	var refusal struct{ Error string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxMetadataBytes)).Decode(&refusal) // a success has no body
	// Revoking access tokens is optional for a server.
	if response.StatusCode/100 == 2 || refusal.Error == "unsupported_token_type" {
		return nil
	}
	return failed("The authorization server did not revoke a token (HTTP %d).", response.StatusCode)
}
