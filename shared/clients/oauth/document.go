package oauth

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"
)

const (
	clientName = "Agent Controller"
	// publishedWithin leaves time to register instead.
	publishedWithin = 3 * time.Second
)

// ClientDocument is a Client ID Metadata Document: the client's id is the address at which it is served.
type ClientDocument struct {
	ID            string   `json:"client_id"`
	Name          string   `json:"client_name"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
}

// NewClientDocument describes this gateway.
func NewClientDocument(address, redirectURI string) ClientDocument {
	return ClientDocument{
		ID: address, Name: clientName, RedirectURIs: []string{redirectURI},
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, AuthMethod: methodNone,
	}
}

// RedirectURI is where a sign-in comes back to.
func (d ClientDocument) RedirectURI() string { return d.RedirectURIs[0] }

// Identify chooses the document where the authority takes one and could read it, and otherwise registers a client.
func (c Client) Identify(ctx context.Context, authority Authority, document ClientDocument) (Registration, error) {
	if authority.ReadsDocuments && c.published(ctx, document) {
		return authority.Supplied(document.ID, "", document.RedirectURI()), nil
	}
	return c.register(ctx, authority, document)
}

// published asks as a stranger would. A name alone does not show a tailnet, a private certificate or a proxy's sign-in page.
func (c Client) published(ctx context.Context, document ClientDocument) bool {
	ctx, cancel := context.WithTimeout(ctx, publishedWithin)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, document.ID, nil)
	if err != nil || !strings.HasPrefix(document.ID, "https://") {
		return false
	}
	response, err := c.Public.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var served ClientDocument
	err = json.NewDecoder(io.LimitReader(response.Body, maxMetadataBytes)).Decode(&served)
	return err == nil && reflect.DeepEqual(served, document)
}
