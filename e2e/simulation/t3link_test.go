package simulation

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// t3Backlog is how long T3 may take to act on a command whose socket has closed.
const t3Backlog = 3 * time.Second

const longestStall = 30 * time.Second

// reachT3 is the connector's way to T3. It is a stream, so it loses and reorders nothing until it breaks.
func (l *laptop) reachT3(r *http.Request) (*http.Response, error) {
	d := l.dice(l.name + "'s T3 link")
	l.sleep(d.between(0, 2*time.Millisecond))
	l.mu.Lock()
	transport := l.t3Transport
	l.mu.Unlock()
	if r.URL.Path != "/ws" {
		return transport.RoundTrip(r)
	}
	t3, _, err := websocket.Dial(r.Context(), r.URL.String(), &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}})
	if err != nil {
		return nil, err
	}
	response, connector, err := upgrade(r, func() bool { return true })
	if err != nil {
		return nil, err
	}
	t3.SetReadLimit(-1)
	connector.SetReadLimit(-1)
	l.running.Go(func() { l.passCommands(d, connector, t3) })
	l.running.Go(func() { l.passReplies(l.dice(l.name+"'s T3 replies"), t3, connector) })
	return response, nil
}

func (l *laptop) passReplies(d *dice, t3, connector *websocket.Conn) {
	defer connector.CloseNow()
	for {
		_, frame, err := t3.Read(l.life)
		if err != nil {
			return
		}
		if l.sleep(d.between(0, time.Millisecond)); d.strikes(t3Slow) {
			l.sleep(d.between(0, pick(d, time.Second, longestStall)))
		}
		_ = connector.Write(l.life, websocket.MessageText, frame) // T3 may still have a command to take
	}
}

func (l *laptop) passCommands(link *dice, connector, t3 *websocket.Conn) {
	defer t3.CloseNow()
	defer connector.CloseNow()
	for {
		_, frame, err := connector.Read(l.life)
		if err != nil {
			return
		}
		l.sleep(link.between(0, time.Millisecond))
		if tag := gjson.GetBytes(frame, "tag").Str; tag == "orchestration.dispatchCommand" || tag == "terminal.write" {
			command := gjson.GetBytes(frame, "payload")
			if meanwhile := l.beforeNext.Swap(nil); meanwhile != nil {
				(*meanwhile)()
			}
			switch d := l.dice(l.name + " tells T3 " + command.Get("type").Str); {
			case l.takesNextLate.Swap(false):
				_ = connector.CloseNow()
				l.sleep(t3Backlog)
			case d.strikes(t3CutBefore):
				return
			case d.strikes(t3CutAfter):
				_ = connector.CloseNow()
			case d.strikes(t3Late):
				_ = connector.CloseNow()
				l.sleep(d.between(0, t3Backlog))
			}
			l.trace("T3", "%s: %s", l.name, command.Raw)
			frame = l.without.alter(frame)
			l.noteCommand(command)
		}
		writing, cancel := context.WithTimeout(l.life, time.Minute)
		err = t3.Write(writing, websocket.MessageText, frame)
		if cancel(); err != nil {
			return
		}
	}
}
