// Package hub is the embedded side of the socket interface.
package hub

import (
	"context"
	"sync"

	"github.com/coder/websocket"

	"agentcontroller/shared/platform/socket"
)

// Hub knows the sockets that this process holds.
type Hub struct {
	peers sync.Map // connection id → *peer
}

var _ socket.Sockets = (*Hub)(nil)

// Attach makes conn reachable until detach is called.
func (h *Hub) Attach(connectionID string, conn *websocket.Conn) (detach func()) {
	h.peers.Store(connectionID, &peer{conn: conn})
	return func() { h.peers.Delete(connectionID) }
}

// Post implements socket.Sockets. As API Gateway does, it buffers, so that no caller waits for a slow peer.
func (h *Hub) Post(_ context.Context, connectionID string, text []byte) error {
	if err := socket.Validate(text); err != nil {
		return err
	}
	to, found := h.peers.Load(connectionID)
	if !found {
		return socket.ErrGone
	}
	return to.(*peer).post(text)
}

// Close implements socket.Sockets. What was posted before is still sent.
func (h *Hub) Close(_ context.Context, connectionID string) error {
	if to, found := h.peers.LoadAndDelete(connectionID); found {
		to.(*peer).closeWhenSent()
	}
	return nil
}
