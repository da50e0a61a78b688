package rig

import (
	"bufio"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Listener collects the events of a socket or an SSE stream.
type Listener struct {
	t    *testing.T
	Stop func()
	// Ping is that of a socket.
	Ping func()

	mu     sync.Mutex
	events []heard
	LastID string
	ended  bool
}

type heard struct {
	name string
	data gjson.Result
}

func (l *Listener) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *Listener) add(name, data string) {
	l.locked(func() { l.events = append(l.events, heard{name, gjson.Parse(data)}) })
}

// Named returns the data of the events with this name so far.
func (l *Listener) Named(name string) (data []gjson.Result) {
	Settle(l.t)
	l.locked(func() {
		for _, event := range l.events {
			if event.name == name {
				data = append(data, event.data)
			}
		}
	})
	return data
}

// Has reports an event with this name whose data holds this text.
func (l *Listener) Has(name, text string) bool {
	return slices.ContainsFunc(l.Named(name), func(data gjson.Result) bool { return strings.Contains(data.Raw, text) })
}

func (l *Listener) Await(name, text string) {
	l.t.Helper()
	Until(l.t, name+" with "+text+" has come", func() bool { return l.Has(name, text) })
}

func (l *Listener) HasEnded() (ended bool) {
	l.locked(func() { ended = l.ended })
	return ended
}

func (c Caller) Dial(ticketPath string) *websocket.Conn {
	issued := c.Post(ticketPath, nil).Is(201)
	conn, _, err := websocket.Dial(c.T.Context(), issued.Text("socketUrl")+"?ticket="+issued.Text("ticket"), nil)
	require.NoError(c.T, err)
	return conn
}

// Subscribe opens the event socket under /v1 or /v1/device. Like API Gateway's clients, it takes no frame over 32 KB.
func (c Caller) Subscribe(base string) *Listener {
	conn := c.Dial(base + "/events/ticket")
	l := &Listener{t: c.T}
	l.Ping = func() {
		require.NoError(c.T, conn.Write(c.T.Context(), websocket.MessageText, []byte(`{"type":"hello"}`)))
	}
	l.Ping()
	l.Stop = Background(c.T, func(ctx context.Context) {
		defer l.locked(func() { l.ended = true })
		for {
			_, frame, err := conn.Read(ctx)
			if err != nil {
				return
			}
			l.add(gjson.GetBytes(frame, "event").String(), gjson.GetBytes(frame, "data").Raw)
		}
	})
	l.Await("device.refresh", "")
	return l
}

func (c Caller) FollowSSE(path, lastID string) *Listener {
	request, err := http.NewRequest(http.MethodGet, c.URL+path, nil)
	require.NoError(c.T, err)
	for name, value := range c.With("Last-Event-ID", lastID).Headers {
		request.Header.Set(name, value)
	}
	l := &Listener{t: c.T}
	l.Stop = Background(c.T, func(ctx context.Context) {
		defer l.locked(func() { l.ended = true })
		response, err := HTTPClient.Do(request.WithContext(ctx))
		if err != nil {
			return
		}
		defer response.Body.Close()
		name := ""
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "id":
				l.locked(func() { l.LastID = value })
			case "event":
				name = value
			case "data":
				l.add(name, value)
			}
		}
	})
	l.Await("connected", "")
	return l
}
