package link

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/coder/websocket"
)

var errNoUpgrade = errors.New("a proxy in front of the gateway does not pass WebSocket upgrades. Make it pass the Upgrade and Connection headers. " +
	"In nginx, add: proxy_http_version 1.1; proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;")

// dial gets a ticket, and opens the socket with it.
func (c Client) dial(ctx context.Context) (*websocket.Conn, error) {
	address, err := c.socketURL(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, httpTimeout)
	defer cancel()
	conn, response, err := websocket.Dial(ctx, address, nil) //nolint:bodyclose // the library closes it
	switch {
	case err == nil:
		return conn, nil
	case response != nil && response.StatusCode == http.StatusUpgradeRequired:
		return nil, errNoUpgrade
	default:
		return nil, fmt.Errorf("cannot open the gateway's socket: %w", withoutURL(err))
	}
}

// Prove opens a socket, which makes a pending secret the only one. It sends no hello, so can be repeated beside a running link.
func (c Client) Prove(ctx context.Context) error {
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	conn.CloseNow()
	return nil
}
