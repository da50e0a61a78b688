// Package agentmail gives an agent one email inbox at AgentMail. Each of its errors is a *protocol.ToolError.
package agentmail

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/clients/outbound"
	"agentcontroller/shared/clients/scrub"
	"agentcontroller/shared/protocol"
)

const maxAddressBytes = 320

// Client is one API key.
type Client struct {
	// HTTP is outbound's.
	HTTP     *http.Client
	URL, Key string
}

// Inbox is one address.
type Inbox struct {
	ID    string `json:"inbox_id"`
	Email string `json:"email"`
}

// Inbox makes an inbox, or finds the one that was made with this clientID.
func (c Client) Inbox(ctx context.Context, clientID string) (inbox Inbox, _ error) {
	reply, failure := c.do(ctx, http.MethodPost, "/inboxes", nil, map[string]any{"client_id": clientID})
	if failure != nil {
		failure.MayHaveRun = false // no tool has, and this is safe to repeat
		return inbox, failure
	}
	if json.Unmarshal(reply, &inbox) != nil || inbox.ID == "" || max(len(inbox.ID), len(inbox.Email)) > maxAddressBytes {
		return Inbox{}, &protocol.ToolError{Code: protocol.ToolFailed, Message: "AgentMail's answer names no inbox."}
	}
	inbox.Email = cmp.Or(inbox.Email, inbox.ID)
	return inbox, nil
}

// Check fails unless the key still reaches an inbox.
func (c Client) Check(ctx context.Context, inboxID string) error {
	if _, failure := c.do(ctx, http.MethodGet, "/inboxes/"+url.PathEscape(inboxID), nil, nil); failure != nil {
		failure.MayHaveRun = false
		return failure
	}
	return nil
}

// do sends no Idempotency-Key, with which net/http would repeat a POST by itself.
func (c Client) do(ctx context.Context, method, path string, query url.Values, body any) (json.RawMessage, *protocol.ToolError) {
	var connected atomic.Bool
	fail := func(code, format string, values ...any) *protocol.ToolError {
		return &protocol.ToolError{Code: code, Message: fmt.Sprintf(format, values...), MayHaveRun: connected.Load()}
	}
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // it is made of strings
	}
	address := strings.TrimSuffix(strings.TrimRight(c.URL, "/"), "/v0") + "/v0" + path
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(encoded))
	if err != nil {
		return nil, fail(protocol.ToolFailed, "AgentMail's address cannot be read.")
	}
	request.URL.RawQuery = query.Encode()
	request.Header = http.Header{"Authorization": {"Bearer " + c.Key}, "Content-Type": {"application/json"}}

	var reply []byte
	response, err := c.HTTP.Do(request)
	if err == nil {
		defer response.Body.Close()
		reply, err = io.ReadAll(io.LimitReader(response.Body, protocol.MaxToolResultBytes+1))
	}
	secrets := scrub.Of(c.URL, c.Key)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, fail(protocol.ToolTimeout, "AgentMail did not answer in time.")
	case err != nil:
		return nil, fail(protocol.ToolUnreachable, "AgentMail's address %s.", outbound.Describe(err))
	case response.StatusCode >= http.StatusMultipleChoices:
		status := response.StatusCode
		code := protocol.ToolFailed
		// A 403 for a message is about that message, not the key.
		if status == http.StatusUnauthorized || (status == http.StatusForbidden && !strings.Contains(path, "/messages")) {
			code = protocol.ToolSignIn
		}
		reason := cmp.Or(gjson.GetBytes(reply, "message").String(), gjson.GetBytes(reply, "errors.0.message").String(), http.StatusText(status))
		failure := fail(code, "AgentMail answered HTTP %d: %.500s", status, secrets.Text(reason))
		failure.MayHaveRun = status/100 != 4
		return nil, failure
	case len(reply) > protocol.MaxToolResultBytes:
		return nil, fail(protocol.ToolFailed, "AgentMail's answer is over the limit of %d MiB.", protocol.MaxToolResultBytes>>20)
	case !json.Valid(reply):
		return nil, fail(protocol.ToolFailed, "AgentMail's answer is not JSON. Check the address.")
	}
	return secrets.JSON(reply), nil
}
