package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/keeper"
	"agentcontroller/connector/host/local/rpc"
)

const (
	maxUnsent   = 64
	writeWithin = 10 * time.Second
)

var errUnsent = errors.New("the connection to Codex's daemon takes nothing more")

// daemon is a connection to the server that Codex's terminals share. We never start that.
type daemon struct {
	conn *websocket.Conn
	// run tells this daemon from the one before, which counted its requests from zero too.
	run    string
	unsent chan agent.Frame
	ended  <-chan struct{}
	hangUp context.CancelFunc

	mu     sync.Mutex
	lastID int
	// calls holds ours that have no reply yet, by id.
	calls map[string]pendingCall
}

type pendingCall struct {
	method string
	reply  chan rpc.Message
}

// dialDaemon returns a connection that does nothing until it is served.
func (d driver) dialDaemon(ctx context.Context) (*daemon, error) {
	// The link's own path may be too long for a socket's address.
	socket, err := filepath.EvalSymlinks(filepath.Join(home(d.machine), "app-server-control", "app-server-control.sock"))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	defer transport.CloseIdleConnections()
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/", options) //nolint:bodyclose // the library closes it
	if err != nil {
		return nil, err
	}
	bound, err := os.Stat(socket)
	if err != nil {
		return nil, errors.Join(err, conn.CloseNow())
	}
	conn.SetReadLimit(keeper.MaxLineBytes)
	run := strconv.FormatInt(bound.ModTime().UnixNano(), 36)
	return &daemon{conn: conn, run: run, unsent: make(chan agent.Frame, maxUnsent), calls: map[string]pendingCall{}}, nil
}

// serve passes on every message in order, and calls lost after the last. A reply is heard before its call returns.
func (d *daemon) serve(ctx context.Context, hear func(rpc.Message), lost func()) {
	ctx, d.hangUp = context.WithCancel(ctx)
	d.ended = ctx.Done()
	go d.write(ctx)
	go func() {
		d.read(ctx, hear)
		d.hangUp()
		_ = d.conn.CloseNow() // it has failed already
		lost()
	}()
}

func (d *daemon) read(ctx context.Context, hear func(rpc.Message)) {
	for {
		_, data, err := d.conn.Read(ctx)
		if err != nil {
			return
		}
		frame := gjson.ParseBytes(data)
		call := rpc.Call{ID: frame.Get("id").Raw, Method: frame.Get("method").Str, Params: frame.Get("params")}
		if call.Method != "" {
			hear(rpc.Message{Call: call})
		} else if pending, awaited := d.takeCall(call.ID); awaited {
			call.Method = pending.method
			reply := rpc.Message{Call: call, IsReply: true, Result: frame.Get("result"), Error: frame.Get("error")}
			hear(reply)
			pending.reply <- reply
		}
	}
}

func (d *daemon) write(ctx context.Context) {
	defer d.hangUp()
	for {
		select {
		case frame := <-d.unsent:
			if d.writeFrame(ctx, frame) != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func (d *daemon) writeFrame(ctx context.Context, frame agent.Frame) error {
	data, err := json.Marshal(frame)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeWithin)
	defer cancel()
	return d.conn.Write(ctx, websocket.MessageText, data)
}

// send never waits.
func (d *daemon) send(frame agent.Frame) error {
	select {
	case <-d.ended:
		return errUnsent
	default:
	}
	select {
	case d.unsent <- frame:
		return nil
	default:
		return errUnsent
	}
}

// call returns the daemon's own refusal as an agent.Refusal. After any other error but errUnsent, it may have acted.
func (d *daemon) call(ctx context.Context, method string, params rpc.Fields) (gjson.Result, error) {
	pending := pendingCall{method: method, reply: make(chan rpc.Message, 1)}
	d.mu.Lock()
	d.lastID++
	id := d.lastID
	d.calls[strconv.Itoa(id)] = pending
	d.mu.Unlock()
	defer d.takeCall(strconv.Itoa(id))
	if err := d.send(rpc.Fields{"id": id, "method": method, "params": params}); err != nil {
		return gjson.Result{}, err
	}
	select {
	case reply := <-pending.reply:
		if reply.Error.Exists() {
			return gjson.Result{}, agent.Refusal("Codex refused: " + reply.Error.Get("message").Str)
		}
		return reply.Result, nil
	case <-d.ended:
		return gjson.Result{}, fmt.Errorf("%s: the connection has ended", method)
	case <-ctx.Done():
		return gjson.Result{}, fmt.Errorf("%s: %w", method, ctx.Err())
	}
}

func (d *daemon) takeCall(id string) (pendingCall, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	pending, awaited := d.calls[id]
	delete(d.calls, id)
	return pending, awaited
}
