// Package memnet is a loopback network in memory, for tests in virtual time, which a real socket would stop.
package memnet

import (
	"net"
	"sync"
	"sync/atomic"
	"syscall"
)

// The ports lie below those that a system hands out, so an address tells which network it is on.
const firstPort, lastPort = 10_000, 32_000

const backlog = 4096

var (
	listeners sync.Map
	opened    atomic.Int64
)

func loopback(port int) net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

type listener struct {
	address net.Addr
	waiting chan net.Conn

	mu     sync.Mutex
	closed bool
}

// Listen opens a new address.
func Listen() net.Listener {
	port := firstPort + int(opened.Add(1)%(lastPort-firstPort))
	l := &listener{address: loopback(port), waiting: make(chan net.Conn, backlog)}
	listeners.Store(l.address.String(), l)
	return l
}

// Has reports whether Listen has given out this address, even if it is closed by now.
func Has(address string) bool {
	_, known := listeners.Load(address)
	return known
}

// Dial connects to a listener.
func Dial(address string) (net.Conn, error) {
	refused := &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	found, known := listeners.Load(address)
	if !known {
		return nil, refused
	}
	l := found.(*listener)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || len(l.waiting) == backlog {
		return nil, refused
	}
	server, client := pipeTo(l.address)
	l.waiting <- server
	return client, nil
}

func (l *listener) Accept() (net.Conn, error) {
	if conn, open := <-l.waiting; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return net.ErrClosed
	}
	l.closed = true
	close(l.waiting)
	for conn := range l.waiting {
		_ = conn.Close() // it cannot fail
	}
	return nil
}

func (l *listener) Addr() net.Addr { return l.address }
