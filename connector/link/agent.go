package link

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"
)

const (
	// agentTimeout outlasts API Gateway's 30 s.
	agentTimeout       = 35 * time.Second
	maxAgentReplyBytes = 8 << 20
	// uploadTimeout lets 50 MiB climb a slow uplink.
	uploadTimeout = 45 * time.Minute
)

// AgentToken acts for one thread.
type AgentToken struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// AgentToken gets a new token for a thread of this connector's.
func (c Client) AgentToken(ctx context.Context, threadID string) (token AgentToken, err error) {
	err = c.post(ctx, "/v1/connectors/agent-tokens", map[string]string{"threadId": threadID}, &token)
	return token, err
}

// AsAgent calls a route below /v1/agent: a POST, or with no body a GET.
func (c Client) AsAgent(ctx context.Context, token AgentToken, route string, body json.RawMessage) (reply json.RawMessage, err error) {
	method := http.MethodPost
	if len(body) == 0 {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Server+"/v1/agent/"+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token.Token)
	err = doWithin(request, &reply, agentTimeout, maxAgentReplyBytes)
	return reply, err
}

// SignedPut is where a file goes.
type SignedPut struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// Put uploads a file, with no credential.
func (c Client) Put(ctx context.Context, to SignedPut, data []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, c.resolve(to.URL), bytes.NewReader(data))
	if err != nil {
		return withoutURL(err)
	}
	for name, value := range to.Headers {
		request.Header.Set(name, value)
	}
	response, err := send(request, uploadTimeout)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return &GatewayError{Status: response.StatusCode}
	}
	return nil
}
