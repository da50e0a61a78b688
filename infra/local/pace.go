package local

import (
	"context"
	"errors"
	"net"
	"runtime"
)

// maxAccepted bounds the connections that wait for a rush to pass. Each costs a few hundred bytes here.
const maxAccepted = 16_384

// pacedListener hands the server no new connection while requests wait for a slot, where each would hold
// buffers and stacks. It goes on accepting, since the system resets connections when its own backlog is full.
type pacedListener struct {
	net.Listener
	accepted  chan net.Conn
	failures  chan error
	awaitRoom func()
}

// pace accepts until the listener is closed. ctx must outlast the server.
func pace(ctx context.Context, listener net.Listener, awaitRoom func()) net.Listener {
	paced := &pacedListener{Listener: listener, accepted: make(chan net.Conn, maxAccepted), failures: make(chan error), awaitRoom: awaitRoom}
	go paced.acceptAll(ctx)
	return paced
}

// Accept implements net.Listener.
func (l *pacedListener) Accept() (net.Conn, error) {
	// Those already handed over must first reach their slots, or thousands would pass before the first took one.
	runtime.Gosched()
	l.awaitRoom()
	select {
	case conn, open := <-l.accepted:
		if !open {
			return nil, net.ErrClosed
		}
		return conn, nil
	case err := <-l.failures:
		return nil, err
	}
}

func (l *pacedListener) acceptAll(ctx context.Context) {
	defer l.closeAccepted()
	for ctx.Err() == nil {
		conn, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			select {
			case l.failures <- err: // the server pauses before it takes another
			case <-ctx.Done():
			}
			continue
		}
		select {
		case l.accepted <- conn:
		case <-ctx.Done():
			_ = conn.Close() // nothing has been read from it
		}
	}
}

func (l *pacedListener) closeAccepted() {
	close(l.accepted)
	for conn := range l.accepted {
		_ = conn.Close() // nothing has been read from it
	}
}
