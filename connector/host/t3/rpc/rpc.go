// Package rpc carries calls and streams over one socket to T3 Code, on either protocol. It
// owns the frames and their limits, and knows nothing of what is called.
package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentcontroller/connector/host/t3/access"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/protocol/lazy"
)

const (
	dialTimeout = 5 * time.Second
	callTimeout = 20 * time.Second
	pingEvery   = 15 * time.Second
	// pongWithin allows for a large snapshot ahead of the pong.
	pongWithin = 45 * time.Second
	// maxFrameBytes is generous because a whole thread has no limit in T3.
	maxFrameBytes = 128 << 20
)

// ErrTooLarge fails one call or stream, and leaves the socket open.
var ErrTooLarge = &Refusal{Tag: "TooLarge", Message: "This thread is too large for the connector to read. Open it in T3 Code, or start a new thread."}

// Refusal is T3's own no to a call, as opposed to a call whose fate is not known.
type Refusal struct {
	Tag     string `json:"_tag"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return cmp.Or(r.Message, r.Tag) }

// Frame is any message on T3's socket.
type Frame struct {
	Tag       string            `json:"_tag"`
	RequestID string            `json:"requestId"`
	Values    []json.RawMessage `json:"values"`
	Exit      Exit              `json:"exit"`
}

// Exit is how a request ended.
type Exit struct {
	Tag   string          `json:"_tag"`
	Value json.RawMessage `json:"value"`
	Cause []cause         `json:"cause"`
}

type cause struct {
	Error  *Refusal        `json:"error"`
	Defect json.RawMessage `json:"defect"`
}

// Err is nil for a success, and a *Refusal when T3 said no.
func (e Exit) Err() error {
	if e.Tag == "Success" {
		return nil
	}
	for _, cause := range e.Cause {
		switch {
		case cause.Error != nil:
			return cause.Error
		case cause.Defect != nil:
			return &Refusal{Tag: "Die", Message: fmt.Sprintf("T3 Code could not handle the request: %.500s", cause.Defect)}
		}
	}
	return errors.New("T3 Code interrupted the call")
}

// Listener hears one request. Both functions run on the socket's only reader, so must not wait for T3.
type Listener struct {
	Item func(json.RawMessage) error
	Exit func(Exit)
}

// Socket carries T3's calls and streams.
type Socket struct {
	conn       *websocket.Conn
	clock      clockwork.Clock
	frameLimit int
	life       context.Context
	fail       context.CancelCauseFunc

	mu        sync.Mutex
	lastID    int
	listeners map[string]Listener
}

// Dial opens a socket for a protocol's version. It lasts until ctx ends, or it fails.
func Dial(ctx context.Context, server access.Server, token string, version int, clock clockwork.Clock) (*Socket, error) {
	address, err := server.SocketURL(ctx, token, version)
	if err != nil {
		return nil, err
	}
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, response, err := websocket.Dial(dialing, address, &websocket.DialOptions{HTTPClient: server.Client()}) //nolint:bodyclose // the library closes it
	switch {
	case response == nil && err != nil:
		return nil, errors.New("could not open T3 Code's socket") // the cause would show the ticket
	case response.StatusCode == http.StatusUpgradeRequired:
		return nil, fmt.Errorf("%w: it wants another protocol. Leave out --t3-protocol, or update agentctl", access.ErrIncompatible)
	case err != nil:
		return nil, fmt.Errorf("T3 Code answered %s to the socket", response.Status)
	}
	conn.SetReadLimit(-1) // next has a limit that leaves the socket open
	s := &Socket{conn: conn, clock: clock, frameLimit: cmp.Or(server.FrameLimit, maxFrameBytes), listeners: map[string]Listener{}}
	s.life, s.fail = context.WithCancelCause(ctx)
	go func() {
		defer conn.CloseNow()
		s.fail(s.read())
	}()
	return s, nil
}

// Life ends with the socket, and its cause says why.
func (s *Socket) Life() context.Context { return s.life }

// Fail ends the socket.
func (s *Socket) Fail(cause error) { s.fail(cause) }

// FrameLimit is the size in bytes above which a result is ErrTooLarge.
func (s *Socket) FrameLimit() int { return s.frameLimit }

func (s *Socket) read() error {
	for {
		f, err := s.next()
		if err != nil {
			return lost(err)
		}
		s.mu.Lock()
		heard, known := s.listeners[f.RequestID]
		if f.Tag == "Exit" {
			delete(s.listeners, f.RequestID)
		}
		s.mu.Unlock()
		switch {
		case known && f.Tag == "Exit":
			heard.Exit(f.Exit)
		case known && f.Tag == "Chunk" && heard.Item != nil:
			s.send(map[string]any{"_tag": "Ack", "requestId": f.RequestID})
			for _, value := range f.Values {
				if err := heard.Item(value); err != nil {
					return err
				}
			}
		}
	}
}

// chunkStart is how T3 begins the frame of a result, or of a stream's items.
var chunkStart = lazy.Regexp(`^\{"_tag":"(?:Chunk|Exit)","requestId":"(\d+)"`)

// next reads a frame. One that is too large is passed over, and stands for the failure of its request.
func (s *Socket) next() (f Frame, _ error) {
	_, reader, err := s.conn.Reader(s.life)
	if err != nil {
		return f, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, int64(s.frameLimit)+1))
	if err != nil {
		return f, err
	}
	if len(data) <= s.frameLimit {
		err := json.Unmarshal(data, &f)
		return f, err
	}
	start := chunkStart().FindSubmatch(data)
	if start == nil {
		return f, errors.New("a message was too large")
	}
	f = Frame{Tag: "Exit", RequestID: string(start[1]), Exit: Exit{Cause: []cause{{Error: ErrTooLarge}}}}
	if _, err := io.Copy(io.Discard, reader); err != nil {
		return f, err
	}
	s.send(map[string]any{"_tag": "Interrupt", "requestId": f.RequestID})
	return f, nil
}

// KeepChecking ends a socket that has gone silent. One to another machine can, with no error, while its agents wait.
func (s *Socket) KeepChecking() {
	for {
		select {
		case <-s.clock.After(pingEvery):
		case <-s.life.Done():
			return
		}
		waiting, cancel := context.WithTimeout(s.life, pongWithin)
		if s.conn.Ping(waiting) != nil {
			s.fail(errors.New("T3 Code has stopped answering"))
		}
		cancel()
	}
}

func (s *Socket) send(message any) {
	ctx, cancel := context.WithTimeout(s.life, callTimeout)
	defer cancel()
	if err := wsjson.Write(ctx, s.conn, message); err != nil {
		s.fail(lost(err))
	}
}

// lost keeps only the last part of the library's long chain of causes.
func lost(err error) error {
	causes := strings.Split(err.Error(), ": ")
	return fmt.Errorf("lost the connection to T3 Code (%s)", causes[len(causes)-1])
}

// Start sends a request, and returns the function that abandons it.
func (s *Socket) Start(tag string, payload any, heard Listener) (stop func()) {
	s.mu.Lock()
	s.lastID++
	id := strconv.Itoa(s.lastID)
	s.listeners[id] = heard
	s.mu.Unlock()
	s.send(map[string]any{"_tag": "Request", "id": id, "tag": tag, "payload": payload, "headers": []any{}})
	return func() {
		s.mu.Lock()
		_, open := s.listeners[id]
		delete(s.listeners, id)
		s.mu.Unlock()
		if open {
			s.send(map[string]any{"_tag": "Interrupt", "requestId": id})
		}
	}
}

// Call returns a call's result, or a stream's first item. Silence ends the
// socket, since whatever else is on it cannot be trusted either.
func (s *Socket) Call(ctx context.Context, tag string, payload any) (json.RawMessage, error) {
	results := make(chan Exit, 1)
	deliver := func(e Exit) {
		select {
		case results <- e:
		default:
		}
	}
	defer s.Start(tag, payload, Listener{Exit: deliver, Item: func(item json.RawMessage) error {
		deliver(Exit{Tag: "Success", Value: item})
		return nil
	}})()
	timer := s.clock.NewTimer(callTimeout)
	defer timer.Stop()
	select {
	case result := <-results:
		return result.Value, result.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-timer.Chan():
		s.fail(fmt.Errorf("T3 Code did not answer %s within %s", tag, callTimeout))
	case <-s.life.Done():
	}
	return nil, context.Cause(s.life)
}
