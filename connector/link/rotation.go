package link

import (
	"context"
	"fmt"
	"net/url"

	"github.com/coder/websocket"
)

// NextSecret spends a rotation code. A repeat with the same resume key gets the same secret.
func (c Client) NextSecret(ctx context.Context, code, resumeKey string) (string, error) {
	var reply struct {
		Secret string `json:"secret"`
	}
	err := c.post(ctx, "/v1/connectors/"+url.PathEscape(c.ConnectorID)+"/rotate", map[string]string{"code": code, "resumeKey": resumeKey}, &reply)
	if err == nil && reply.Secret == "" {
		err = fmt.Errorf("%s did not answer as a gateway does: it sent no secret", c.Server)
	}
	return reply.Secret, err
}

// Prove opens a socket, which makes a pending secret the only one. It sends no hello, so can be repeated beside a running link.
func (c Client) Prove(ctx context.Context) error {
	address, err := c.socketURL(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, httpTimeout)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, address, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		return fmt.Errorf("cannot open the gateway's socket: %w", withoutURL(err))
	}
	conn.CloseNow()
	return nil
}

// SetSecret changes the credential between two calls of Run.
func (l *Link) SetSecret(secret string) { l.client.Secret = secret }
