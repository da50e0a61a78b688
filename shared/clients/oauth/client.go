// Package oauth signs in to MCP servers as MCP's specification has it. Each of its errors is a *protocol.ToolError.
package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"agentcontroller/shared/clients/outbound"
	"agentcontroller/shared/protocol"
)

const maxRedirects = 3

// Client makes requests to addresses that a stranger's server chose.
type Client struct {
	// HTTP is outbound's.
	HTTP         *http.Client
	AllowPrivate bool
	// Public reaches no private address, even with AllowPrivate.
	Public *http.Client
}

// trip is one step's requests. It holds each address to outbound's rule, and keeps the error that the SDK turns into text.
type trip struct {
	Client
	err error
}

func (c Client) trip() (*trip, *http.Client) {
	t := &trip{Client: c}
	return t, &http.Client{Transport: t, CheckRedirect: t.follow}
}

func (t *trip) RoundTrip(request *http.Request) (*http.Response, error) {
	t.err = t.check(request.URL.String())
	if t.err != nil {
		return nil, t.err
	}
	response, err := t.HTTP.Transport.RoundTrip(request)
	t.err = err
	return response, err
}

// follow lets metadata, which is fetched with no secret, live elsewhere.
func (t *trip) follow(next *http.Request, via []*http.Request) error {
	if via[0].Method != http.MethodGet || len(via) > maxRedirects {
		t.err = outbound.FollowSameOrigin(next, via)
	}
	return t.err
}

type badAddress struct{ error }

func (c Client) check(address string) error {
	if _, err := outbound.Parse(address, c.AllowPrivate); err != nil {
		return badAddress{err}
	}
	return nil
}

// unreachable says why nothing came from an address, which it calls what.
func unreachable(what string, err error) error {
	reason := outbound.Describe(err)
	if bad, ok := errors.AsType[badAddress](err); ok {
		reason = bad.Error()
	}
	return &protocol.ToolError{Code: protocol.ToolUnreachable, Message: fmt.Sprintf("The %s %s.", what, reason)}
}

func failed(format string, values ...any) error {
	return &protocol.ToolError{Code: protocol.ToolFailed, Message: fmt.Sprintf(format, values...)}
}

func origin(address *url.URL) string { return address.Scheme + "://" + address.Host }
