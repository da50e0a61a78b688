package e2e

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

	"agentcontroller/shared/protocol"
)

// listener collects the events of a socket or an SSE stream.
type listener struct {
	t    *testing.T
	stop func()

	mu     sync.Mutex
	events []heard
	lastID string
	ended  bool
}

type heard struct {
	name string
	data gjson.Result
}

func (l *listener) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *listener) add(name, data string) {
	l.locked(func() { l.events = append(l.events, heard{name, gjson.Parse(data)}) })
}

// named returns the data of the events with this name so far.
func (l *listener) named(name string) (data []gjson.Result) {
	settle(l.t)
	l.locked(func() {
		for _, event := range l.events {
			if event.name == name {
				data = append(data, event.data)
			}
		}
	})
	return data
}

// has reports an event with this name whose data holds this text.
func (l *listener) has(name, text string) bool {
	return slices.ContainsFunc(l.named(name), func(data gjson.Result) bool { return strings.Contains(data.Raw, text) })
}

func (l *listener) await(name, text string) {
	l.t.Helper()
	until(l.t, name+" with "+text+" has come", func() bool { return l.has(name, text) })
}

func (l *listener) hasEnded() (ended bool) {
	l.locked(func() { ended = l.ended })
	return ended
}

func (c caller) dial(ticketPath string) *websocket.Conn {
	issued := c.post(ticketPath, nil).is(201)
	conn, _, err := websocket.Dial(c.t.Context(), issued.text("socketUrl")+"?ticket="+issued.text("ticket"), nil)
	require.NoError(c.t, err)
	return conn
}

// subscribe opens the event socket under /v1 or /v1/device. Like API Gateway's clients, it takes no frame over 32 KB.
func (c caller) subscribe(base string) *listener {
	conn, l := c.dial(base+"/events/ticket"), &listener{t: c.t}
	require.NoError(c.t, conn.Write(c.t.Context(), websocket.MessageText, []byte(`{"type":"hello"}`)))
	l.stop = background(c.t, func(ctx context.Context) {
		defer l.locked(func() { l.ended = true })
		for {
			_, frame, err := conn.Read(ctx)
			if err != nil {
				return
			}
			l.add(gjson.GetBytes(frame, "event").String(), gjson.GetBytes(frame, "data").Raw)
		}
	})
	l.await("device.refresh", "")
	return l
}

func (c caller) followSSE(path, lastID string) *listener {
	request, err := http.NewRequest(http.MethodGet, c.url+path, nil)
	require.NoError(c.t, err)
	for name, value := range c.with("Last-Event-ID", lastID).headers {
		request.Header.Set(name, value)
	}
	l := &listener{t: c.t}
	l.stop = background(c.t, func(ctx context.Context) {
		defer l.locked(func() { l.ended = true })
		response, err := httpClient.Do(request.WithContext(ctx))
		if err != nil {
			return
		}
		defer response.Body.Close()
		name := ""
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "id":
				l.locked(func() { l.lastID = value })
			case "event":
				name = value
			case "data":
				l.add(name, value)
			}
		}
	})
	l.await("connected", "")
	return l
}

// showBlockedThread speaks for the household's connector just long enough to give it a thread and an approval.
func (h household) showBlockedThread() {
	threadID, requestID := h.ids["{threadId}"], h.ids["{requestId}"]
	blocker := protocol.Blocker{Kind: protocol.BlockerApproval, ThreadID: threadID, RequestID: requestID}
	h.showThread(protocol.Record{Kind: protocol.KindBlocker, Key: protocol.Key(threadID, requestID), Blocker: &blocker})
}

// showThread connects once, to tell of the household's thread and of more.
func (h household) showThread(more ...protocol.Record) {
	t, threadID := h.owner.t, h.ids["{threadId}"]
	conn := h.connector.dial("/v1/connectors/ticket")
	defer conn.CloseNow()
	exchange := func(frameType string, sequence int64, body any, awaited string) {
		frame := protocol.NewFrame(frameType, body)
		frame.Sequence = sequence
		require.NoError(t, conn.Write(t.Context(), websocket.MessageText, frame.Encode()))
		_, answer, err := conn.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, awaited, gjson.GetBytes(answer, "type").String())
	}
	exchange(protocol.TypeHello, 0, protocol.Hello{JournalID: "test"}, protocol.TypeWelcome)
	thread := protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(threadID), Thread: &protocol.Thread{ID: threadID}}
	for i, record := range append([]protocol.Record{thread}, more...) {
		exchange(protocol.TypeEvent, int64(i+1), record, protocol.TypeAck)
	}
	require.NoError(t, conn.Close(websocket.StatusNormalClosure, ""))
	until(t, "the gateway has seen it go", func() bool {
		return h.owner.get("/v1/connectors").text(`connectors.#(id=="`+h.ids["{connectorId}"]+`").status`) == "offline"
	})
}
