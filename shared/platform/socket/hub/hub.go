// Package hub is the embedded side of the socket interface.
package hub

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/coder/websocket"

	"agentcontroller/shared/platform/socket"
)

// writeTimeout drops a peer that has stopped reading.
const writeTimeout = 5 * time.Second

// Hub knows the sockets that this process holds.
type Hub struct {
	conns sync.Map // connection id → *websocket.Conn
}

var _ socket.Sockets = (*Hub)(nil)

// Attach makes conn reachable until detach is called.
func (h *Hub) Attach(connectionID string, conn *websocket.Conn) (detach func()) {
	h.conns.Store(connectionID, conn)
	return func() { h.conns.Delete(connectionID) }
}

// Post implements socket.Sockets.
func (h *Hub) Post(ctx context.Context, connectionID string, text []byte) error {
	if err := socket.Validate(text); err != nil {
		return err
	}
	conn, ok := h.conns.Load(connectionID)
	if !ok {
		return socket.ErrGone
	}
	// The library closes a socket whose write is cancelled, and one caller
	// giving up must not cost the laptop its link.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if err := conn.(*websocket.Conn).Write(ctx, websocket.MessageText, text); err != nil {
		return fmt.Errorf("post to %s: %w", connectionID, err)
	}
	return nil
}

// Close implements socket.Sockets. It does not wait for a peer that may be asleep.
func (h *Hub) Close(_ context.Context, connectionID string) error {
	if conn, ok := h.conns.LoadAndDelete(connectionID); ok {
		_ = conn.(*websocket.Conn).CloseNow() // fails only when already closed
	}
	return nil
}
