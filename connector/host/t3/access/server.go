package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	httpTimeout  = 5 * time.Second
	maxHTTPBytes = 1 << 20
)

// The scopes that the connector asks for. It can do without the last.
var scopes = []string{"orchestration:read", "orchestration:operate", "terminal:operate"}

// Errors that need a person.
var (
	ErrUnauthorized = errors.New("T3 Code refused the credential")
	ErrIncompatible = errors.New("cannot speak to this T3 Code")
)

// Server is a T3 at an address.
type Server struct {
	URL string
	// StartedAt is known when the server was found by its state file.
	StartedAt time.Time
	// Transport, if set, carries its calls and sockets in place of the network.
	Transport http.RoundTripper
	// frameLimit, if set, replaces the usual limit on a frame of its socket.
	FrameLimit int
}

// Descriptor is what a T3 says about itself to anyone.
type Descriptor struct {
	EnvironmentID string `json:"environmentId"`
	Label         string `json:"label"`
	Version       string `json:"serverVersion"`
	// Protocol is absent before protocol 2.
	Protocol     int  `json:"orchestrationProtocolVersion"`
	Simulated    bool `json:"simulated"`
	Capabilities struct {
		ThreadStop bool `json:"threadStop"`
	} `json:"capabilities"`
}

// Describe asks who is there.
func (s Server) Describe(ctx context.Context) (d Descriptor, err error) {
	err = s.call(ctx, http.MethodGet, "/.well-known/t3/environment", "", nil, &d)
	if err == nil && d.EnvironmentID == "" {
		err = fmt.Errorf("%w: the program at %s does not describe itself as T3 Code", ErrIncompatible, s.URL)
	}
	return d, err
}

// Grant is an access token and what it allows.
type Grant struct {
	Token     string    `json:"-"`
	Scopes    []string  `json:"scopes"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// Exchange spends a pairing credential on an access token.
func (s Server) Exchange(ctx context.Context, credential string) (string, error) {
	var reply struct {
		Token string `json:"access_token"`
	}
	err := s.call(ctx, http.MethodPost, "/oauth/token", "", url.Values{
		"grant_type":           {"urn:ietf:params:oauth:grant-type:token-exchange"},
		"subject_token":        {credential},
		"subject_token_type":   {"urn:t3:params:oauth:token-type:environment-bootstrap"},
		"requested_token_type": {"urn:ietf:params:oauth:token-type:access_token"},
		"scope":                {strings.Join(scopes, " ")},
		"client_label":         {clientLabel},
		"client_device_type":   {"bot"},
	}, &reply)
	return reply.Token, err
}

// Check returns what a token allows, or ErrUnauthorized when that is not enough.
func (s Server) Check(ctx context.Context, token string) (Grant, error) {
	var reply struct {
		Grant
		Authenticated bool `json:"authenticated"`
	}
	if err := s.call(ctx, http.MethodGet, "/api/auth/session", token, nil, &reply); err != nil {
		return Grant{}, err
	}
	if !reply.Authenticated {
		return Grant{}, fmt.Errorf("%w: it has expired or been revoked", ErrUnauthorized)
	}
	for _, scope := range scopes[:2] {
		if !slices.Contains(reply.Scopes, scope) {
			return Grant{}, fmt.Errorf("%w: it lacks the scope %s", ErrUnauthorized, scope)
		}
	}
	reply.Token = token
	return reply.Grant, nil
}

// SocketURL spends the token on a ticket, and returns the address that it opens once.
func (s Server) SocketURL(ctx context.Context, token string, version int) (string, error) {
	var reply struct {
		Ticket string `json:"ticket"`
	}
	err := s.call(ctx, http.MethodPost, "/api/auth/websocket-ticket", token, nil, &reply)
	address := s.URL + "/ws?wsTicket=" + url.QueryEscape(reply.Ticket)
	if version == 2 {
		address += "&orchestrationProtocol=2"
	}
	return address, err
}

// direct uses no proxy.
var direct http.RoundTripper = &http.Transport{DisableKeepAlives: true}

// Client follows no redirect, which could carry the token elsewhere.
func (s Server) Client() *http.Client {
	return &http.Client{Transport: cmp.Or(s.Transport, direct), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (s Server) call(ctx context.Context, method, path, token string, form url.Values, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, httpTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.Client().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return ErrUnauthorized
	case status == http.StatusBadRequest && form != nil:
		return fmt.Errorf("%w: it does not grant %s", ErrUnauthorized, form.Get("scope"))
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("T3 Code answered %s to %s", response.Status, path)
	case status != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, maxHTTPBytes)).Decode(reply) != nil:
		return fmt.Errorf("%w: the program at %s did not answer %s as T3 Code does", ErrIncompatible, s.URL, path)
	}
	return nil
}
