package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const (
	resourcePath     = "/.well-known/oauth-protected-resource"
	maxMetadataBytes = 64 << 10
	maxScopeBytes    = 4 << 10
)

// Authority is the authorization server of one MCP server. It is stored, so its fields' names last.
type Authority struct {
	Resource        string   `json:"resource"`
	Issuer          string   `json:"issuer"`
	AuthorizeURL    string   `json:"authorizeUrl"`
	TokenURL        string   `json:"tokenUrl"`
	RegistrationURL string   `json:"registrationUrl,omitempty"`
	AuthMethods     []string `json:"authMethods,omitempty"`
	// Scopes are those to ask for.
	Scopes []string `json:"scopes,omitempty"`
	// NamesIssuer says that its redirects carry iss.
	NamesIssuer bool `json:"namesIssuer,omitempty"`
	// ReadsDocuments says that it takes the address of a ClientDocument as a client's id.
	ReadsDocuments bool `json:"readsDocuments,omitempty"`
}

// Discover finds who gives tokens for an MCP server.
func (c Client) Discover(ctx context.Context, address string) (Authority, error) {
	server, err := url.Parse(address)
	if err != nil {
		return Authority{}, failed("The server's address cannot be read.")
	}
	challenge, err := c.challenge(ctx, address)
	if err != nil {
		return Authority{}, err
	}
	resource, err := c.resource(ctx, server, challenge["resource_metadata"])
	if err != nil {
		return Authority{}, err
	}
	metadata, err := c.metadata(ctx, resource.AuthorizationServers[0])
	if err != nil {
		return Authority{}, err
	}
	scope := cmp.Or(challenge["scope"], strings.Join(resource.ScopesSupported, " "))
	if len(scope)+len(strings.Join(metadata.TokenEndpointAuthMethodsSupported, " ")) > maxScopeBytes {
		return Authority{}, failed("The server's scopes are over the limit of %d bytes.", maxScopeBytes)
	}
	scopes := strings.Fields(scope)
	// Without this, some give no refresh token. Asking for it alone would forgo the default scopes.
	if offline := "offline_access"; len(scopes) > 0 && slices.Contains(metadata.ScopesSupported, offline) && !slices.Contains(scopes, offline) {
		scopes = append(scopes, offline)
	}
	return Authority{
		Resource: resource.Resource, Issuer: metadata.Issuer, AuthorizeURL: metadata.AuthorizationEndpoint, TokenURL: metadata.TokenEndpoint,
		RegistrationURL: metadata.RegistrationEndpoint, AuthMethods: metadata.TokenEndpointAuthMethodsSupported,
		Scopes: scopes, NamesIssuer: metadata.AuthorizationResponseIssParameterSupported, ReadsDocuments: metadata.ClientIDMetadataDocumentSupported,
	}, nil
}

// challenge is what the server says to a stranger, if anything.
func (c Client) challenge(ctx context.Context, address string) (map[string]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	if err != nil {
		return nil, unreachable("server's address", err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	_, client := c.trip()
	response, err := client.Do(request)
	if err != nil {
		return nil, unreachable("server's address", err)
	}
	defer response.Body.Close()
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // the well-known paths remain
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params, nil
		}
	}
	return nil, nil
}

// resource reads the server's metadata. The SDK's reader is not used: it refuses a server that names itself by its origin.
func (c Client) resource(ctx context.Context, server *url.URL, named string) (oauthex.ProtectedResourceMetadata, error) {
	path := strings.TrimSuffix(server.EscapedPath(), "/")
	for _, address := range slices.Compact([]string{named, origin(server) + resourcePath + path, origin(server) + resourcePath}) {
		if address == "" {
			continue
		}
		found, err := c.readResource(ctx, address)
		switch {
		case err != nil:
			return found, unreachable("address of the server's sign-in details", err)
		case len(found.AuthorizationServers) == 0:
			continue
		case !covers(found.Resource, server):
			// Else a server could collect tokens that are meant for another.
			return found, failed("The server's sign-in details are for another address, %.200q.", found.Resource)
		}
		return found, nil
	}
	// Servers from before June 2025 publish none, and give tokens themselves.
	return oauthex.ProtectedResourceMetadata{Resource: origin(server) + server.EscapedPath(), AuthorizationServers: []string{origin(server)}}, nil
}

func (c Client) readResource(ctx context.Context, address string) (found oauthex.ProtectedResourceMetadata, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return found, err
	}
	_, client := c.trip()
	response, err := client.Do(request)
	if err != nil {
		return found, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		_ = json.NewDecoder(io.LimitReader(response.Body, maxMetadataBytes)).Decode(&found) // some answer every path with a page
	}
	return found, nil
}

func covers(resource string, server *url.URL) bool {
	named, err := url.Parse(resource)
	return err == nil && strings.EqualFold(origin(named), origin(server)) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(named.Path, "/")+"/")
}

func (c Client) metadata(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	if err := c.check(issuer); err != nil {
		return nil, unreachable("authorization server's address", err)
	}
	trip, client := c.trip()
	metadata, err := auth.GetAuthServerMetadata(ctx, issuer, client)
	switch {
	case trip.err != nil:
		return nil, unreachable("authorization server's address", trip.err)
	case err != nil:
		return nil, failed("The authorization server's metadata cannot be used: %.300s.", err)
	case metadata == nil:
		return nil, failed("The server offers no OAuth sign-in. It may want an API key, or nothing.")
	case !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256"):
		return nil, failed("The authorization server does not offer PKCE with S256, without which a sign-in could be stolen.")
	}
	if err := c.check(metadata.AuthorizationEndpoint); err != nil {
		return nil, unreachable("sign-in page's address", err)
	}
	if err := c.check(metadata.TokenEndpoint); err != nil {
		return nil, unreachable("token endpoint", err)
	}
	return metadata, nil
}
