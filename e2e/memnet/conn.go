package memnet

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn never makes its writer wait, as a socket's buffers do not. A writer that held a mutex meanwhile would stop virtual time.
type conn struct {
	in, out       *stream
	local, remote net.Addr
}

// stream is one direction of a connection.
type stream struct {
	sync.Mutex
	changed                sync.Cond
	data                   bytes.Buffer
	deadline               time.Time
	readerGone, writerGone bool
}

func newStream() *stream {
	s := new(stream)
	s.changed.L = s
	return s
}

func (s *stream) change(do func()) {
	s.Lock()
	defer s.Unlock()
	do()
	s.changed.Broadcast()
}

// Pipe returns the two ends of a connection.
func Pipe() (server, client net.Conn) { return pipeTo(loopback(firstPort)) }

func pipeTo(address net.Addr) (server, client net.Conn) {
	there := newStream()
	back := newStream()
	from := loopback(lastPort + 1)
	return &conn{in: there, out: back, local: address, remote: from}, &conn{in: back, out: there, local: from, remote: address}
}

func (c *conn) Read(into []byte) (int, error) {
	c.in.Lock()
	defer c.in.Unlock()
	for {
		switch {
		case c.in.readerGone:
			return 0, &net.OpError{Op: "read", Net: "tcp", Err: net.ErrClosed}
		case !c.in.deadline.IsZero() && !time.Now().Before(c.in.deadline):
			return 0, &net.OpError{Op: "read", Net: "tcp", Err: os.ErrDeadlineExceeded}
		case c.in.data.Len() > 0:
			return c.in.data.Read(into)
		case c.in.writerGone:
			return 0, io.EOF
		}
		c.in.awaitChange()
	}
}

func (s *stream) awaitChange() {
	if !s.deadline.IsZero() {
		defer time.AfterFunc(time.Until(s.deadline), func() { s.change(func() {}) }).Stop()
	}
	s.changed.Wait()
}

func (c *conn) Write(data []byte) (written int, err error) {
	c.out.change(func() {
		switch {
		case c.out.writerGone:
			err = &net.OpError{Op: "write", Net: "tcp", Err: net.ErrClosed}
		case c.out.readerGone:
			err = &net.OpError{Op: "write", Net: "tcp", Err: syscall.EPIPE}
		default:
			written, err = c.out.data.Write(data)
		}
	})
	return written, err
}

// CloseWrite lets an HTTP server refuse a body that is still being sent.
func (c *conn) CloseWrite() error {
	c.out.change(func() { c.out.writerGone = true })
	return nil
}

func (c *conn) Close() error {
	c.in.change(func() { c.in.readerGone = true })
	return c.CloseWrite()
}

func (c *conn) SetReadDeadline(at time.Time) error {
	c.in.change(func() { c.in.deadline = at })
	return nil
}

func (c *conn) SetDeadline(at time.Time) error   { return c.SetReadDeadline(at) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
func (c *conn) LocalAddr() net.Addr              { return c.local }
func (c *conn) RemoteAddr() net.Addr             { return c.remote }
