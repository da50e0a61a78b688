// Package apigateway is the AWS side of the socket interface.
package apigateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"agentcontroller/shared/platform/socket"
)

const callTimeout = 5 * time.Second

// Sockets calls one WebSocket API stage's @connections.
type Sockets struct {
	config   aws.Config
	endpoint string
	signer   *v4.Signer
	client   *http.Client
}

var _ socket.Sockets = (*Sockets)(nil)

// New takes the stage's URL, as wss:// or https://.
func New(config aws.Config, stageURL string) *Sockets {
	if rest, ok := strings.CutPrefix(stageURL, "ws"); ok {
		stageURL = "http" + rest
	}
	return &Sockets{config: config, endpoint: stageURL, signer: v4.NewSigner(), client: &http.Client{Timeout: callTimeout}}
}

// Post implements socket.Sockets. It never retries, so that ErrGone stays proof.
func (s *Sockets) Post(ctx context.Context, connectionID string, text []byte) error {
	if err := socket.Validate(text); err != nil {
		return err
	}
	return s.call(ctx, http.MethodPost, connectionID, text)
}

// Close implements socket.Sockets.
func (s *Sockets) Close(ctx context.Context, connectionID string) error {
	if err := s.call(ctx, http.MethodDelete, connectionID, nil); !errors.Is(err, socket.ErrGone) {
		return err
	}
	return nil
}

func (s *Sockets) call(ctx context.Context, method, connectionID string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, s.endpoint+"/@connections/"+url.QueryEscape(connectionID), bytes.NewReader(body))
	if err != nil {
		return err
	}
	credentials, err := s.config.Credentials.Retrieve(ctx)
	if err != nil {
		return fmt.Errorf("get AWS credentials: %w", err)
	}
	hash := fmt.Sprintf("%x", sha256.Sum256(body))
	if err := s.signer.SignHTTP(ctx, credentials, request, hash, "execute-api", s.config.Region, time.Now()); err != nil {
		return fmt.Errorf("sign @connections call: %w", err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return fmt.Errorf("call @connections: %w", err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusGone:
		return socket.ErrGone
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("@connections answered %s", response.Status)
	}
	return nil
}
