// Package link is the machine's end of the relay.
package link

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"agentcontroller/shared/protocol"
)

const (
	httpTimeout = 15 * time.Second
	// maxReplyBytes holds the longest prompt, however it is escaped.
	maxReplyBytes = 2 << 20
)

// GatewayError is a refusal by the gateway.
type GatewayError struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *GatewayError) Error() string {
	return cmp.Or(e.Message, fmt.Sprintf("the gateway answered %d %s", e.Status, http.StatusText(e.Status)))
}

// Client calls a gateway. Like the socket, it obeys HTTPS_PROXY.
type Client struct {
	Server      string `json:"server"`
	ConnectorID string `json:"connectorId"`
	Secret      string `json:"secret"`
}

// Enrol spends a connect code, and returns the credential and its environment's id.
// With the same resume key, it can be repeated.
func Enrol(ctx context.Context, server, code, resumeKey, label string, about protocol.Hello) (Client, string, error) {
	var reply struct {
		Connector struct {
			ID            string `json:"id"`
			EnvironmentID string `json:"environmentId"`
		} `json:"connector"`
		Secret string `json:"secret"`
	}
	err := Client{Server: server}.post(ctx, "/v1/connectors/enroll", map[string]any{
		"code": code, "resumeKey": resumeKey, "label": label, "protocolVersion": protocol.Version,
		"connectorVersion": about.ConnectorVersion, "platform": about.Platform, "capabilities": about.Capabilities,
	}, &reply)
	return Client{Server: server, ConnectorID: reply.Connector.ID, Secret: reply.Secret}, reply.Connector.EnvironmentID, err
}

// Revoke kills this connector's credential. It can be repeated.
func (c Client) Revoke(ctx context.Context) error {
	return c.post(ctx, "/v1/connectors/self/revoke", struct{}{}, &struct{}{})
}

// Health checks that a gateway answers.
func (c Client) Health(ctx context.Context) error {
	return c.get(ctx, "/health", &struct{}{})
}

// CheckCredential returns ErrRevoked for a dead credential. It leaves an open link alone.
func (c Client) CheckCredential(ctx context.Context) error {
	_, err := c.socketURL(ctx)
	return err
}

// Payload fetches the payload of a request that was too large for a frame.
func (c Client) Payload(ctx context.Context, address string) (payload protocol.Payload, err error) {
	err = c.get(ctx, address, &payload)
	return payload, err
}

func (c Client) socketURL(ctx context.Context) (string, error) {
	var reply struct {
		Ticket    string `json:"ticket"`
		SocketURL string `json:"socketUrl"`
	}
	err := c.post(ctx, "/v1/connectors/ticket", struct{}{}, &reply)
	// The code tells the gateway's own word from that of a proxy in between.
	if refusal, ok := errors.AsType[*GatewayError](err); ok && refusal.Code == "invalid_connector_credential" {
		return "", ErrRevoked
	}
	// A self-hosted gateway may know itself by another address than the one that reaches it from here.
	if strings.HasSuffix(reply.SocketURL, protocol.SocketPath) {
		reply.SocketURL = c.Server + protocol.SocketPath
	}
	return reply.SocketURL + "?ticket=" + url.QueryEscape(reply.Ticket), err
}

func (c Client) resolve(address string) string {
	if strings.HasPrefix(address, "/") {
		return c.Server + address
	}
	return address
}

func (c Client) get(ctx context.Context, address string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.resolve(address), nil)
	if err != nil {
		return err
	}
	return do(request, reply)
}

func (c Client) post(ctx context.Context, path string, body, reply any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // escapes could take a frame over the limit
	if err := encoder.Encode(body); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Server+path, &encoded)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Secret != "" {
		request.Header.Set("Authorization", "Connector "+c.ConnectorID+"."+c.Secret)
	}
	return do(request, reply)
}

func send(request *http.Request, timeout time.Duration) (*http.Response, error) {
	request.Close = true // a kept connection is dead after the machine has slept
	response, err := (&http.Client{Timeout: timeout}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", request.URL.Host, withoutURL(err))
	}
	return response, nil
}

func do(request *http.Request, reply any) error {
	return doWithin(request, reply, httpTimeout, maxReplyBytes)
}

func doWithin(request *http.Request, reply any, timeout time.Duration, maxBytes int64) error {
	response, err := send(request, timeout)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxBytes))
	if response.StatusCode >= http.StatusMultipleChoices {
		var envelope struct{ Error GatewayError }
		_ = decoder.Decode(&envelope) // a proxy's page leaves only the status
		envelope.Error.Status = response.StatusCode
		return &envelope.Error
	}
	if err := decoder.Decode(reply); err != nil {
		return fmt.Errorf("%s did not answer as a gateway does: %w", request.URL.Host, err)
	}
	return nil
}

// withoutURL keeps tickets and signatures out of logs.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
