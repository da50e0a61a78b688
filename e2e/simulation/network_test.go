package simulation

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"

	"github.com/coder/websocket"

	"agentcontroller/e2e/memnet"
)

var errNetwork = errors.New("the network failed")

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// internet is all that a history can reach, by host. Nothing goes to a real address.
type internet map[string]http.RoundTripper

func (n internet) RoundTrip(r *http.Request) (*http.Response, error) {
	if host := n[r.URL.Host]; host != nil {
		return host.RoundTrip(r)
	}
	return nil, fmt.Errorf("the simulation has no host %s", r.URL.Host)
}

func serve(handler http.Handler, r *http.Request) *http.Response {
	recorder, received := httptest.NewRecorder(), r.Clone(r.Context())
	if received.Body == nil {
		received.Body = http.NoBody
	}
	handler.ServeHTTP(recorder, received)
	response := recorder.Result()
	response.Request = r
	return response
}

// outside is a service that functions call.
func outside(handler http.Handler) roundTripper {
	return func(r *http.Request) (*http.Response, error) {
		return answer(r.Context(), outsideCalls, writing, func() (*http.Response, error) {
			if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.GotConn != nil {
				trace.GotConn(httptrace.GotConnInfo{}) // by which a caller knows that its request may have arrived
			}
			return serve(handler, r), nil
		})
	}
}

// upgrade answers a request for a WebSocket, and returns the server's end. Pings go unanswered unless awake.
func upgrade(r *http.Request, awake func() bool) (*http.Response, *websocket.Conn, error) {
	ours, theirs := memnet.Pipe()
	w := hijackable{httptest.NewRecorder(), ours}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return awake() }})
	if err != nil {
		return nil, nil, err
	}
	return &http.Response{StatusCode: w.Code, Header: w.Header(), Body: theirs, Request: r}, conn, nil
}

type hijackable struct {
	*httptest.ResponseRecorder
	conn net.Conn
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), bufio.NewWriter(h.conn)), nil
}

// pipeListener takes connections from dial.
type pipeListener struct {
	accepted chan net.Conn
	life     context.Context
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.life.Done():
		return nil, http.ErrServerClosed
	}
}

func (pipeListener) Close() error { return nil }

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 3773} }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case l.accepted <- theirs:
		return ours, nil
	case <-l.life.Done():
		return nil, &net.OpError{Op: "dial", Addr: l.Addr(), Err: errNetwork}
	}
}
