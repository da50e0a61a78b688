package local

import (
	"container/list"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
)

const (
	// Past maxKeptAlive open connections, each closes after its reply. Sockets do not count.
	maxKeptAlive = 1024
	// Past maxUnproven connections that have brought no whole request or credential, the oldest of them is closed.
	// Refusing the newest instead would let anyone lock the owner out.
	maxUnproven = 2048
)

// connections bounds what the server's HTTP connections cost.
type connections struct {
	mu sync.Mutex
	// open has each connection's place in unproven, or nil while it is being served.
	open     map[net.Conn]*list.Element
	unproven list.List
}

type connectionKey struct{}

// follow is the server's ConnState.
func (c *connections) follow(conn net.Conn, state http.ConnState) {
	if state == http.StateActive {
		return // its body may yet stall
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(conn)
	if state == http.StateHijacked || state == http.StateClosed {
		return
	}
	c.open[conn] = c.unproven.PushBack(conn)
	if c.unproven.Len() > maxUnproven {
		c.close(c.unproven.Front().Value.(net.Conn))
	}
}

func (c *connections) forget(conn net.Conn) {
	if place := c.open[conn]; place != nil {
		c.unproven.Remove(place)
	}
	delete(c.open, conn)
}

func (c *connections) close(conn net.Conn) {
	c.forget(conn)
	if encrypted, ok := conn.(*tls.Conn); ok {
		conn = encrypted.NetConn() // TLS would wait to say goodbye
	}
	_ = conn.Close() // fails only when already closed
}

// spare keeps a request's connection from being closed for another, until it has its reply.
func (c *connections) spare(r *http.Request) {
	conn, _ := r.Context().Value(connectionKey{}).(net.Conn)
	c.mu.Lock()
	defer c.mu.Unlock()
	if place := c.open[conn]; place != nil {
		c.unproven.Remove(place)
		c.open[conn] = nil
	}
}

func (c *connections) crowded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open) > maxKeptAlive
}

// sparingBody spares a connection once its handler has seen fit to read from it.
type sparingBody struct {
	io.ReadCloser
	spare func()
}

func (b sparingBody) Read(into []byte) (int, error) {
	b.spare()
	return b.ReadCloser.Read(into)
}
