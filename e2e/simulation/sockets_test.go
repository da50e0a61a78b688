package simulation

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"agentcontroller/functions/relay"
	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/protocol"
)

// uplink is a connector's socket, at API Gateway's end.
type uplink struct {
	*websocket.Conn
	laptop *laptop
}

// reachGateway is a laptop's way to the gateway.
func (l *laptop) reachGateway(r *http.Request) (*http.Response, error) {
	if !l.awake() {
		return nil, errNetwork
	}
	if r.URL.Path != protocol.SocketPath {
		return l.front(l.name+"'s laptop", r)
	}
	id, ticket := rand.Text(), map[string]string{"ticket": r.URL.Query().Get("ticket")}
	if !l.relay(l.name+" $connect", id, relay.Connect, events.APIGatewayWebsocketProxyRequest{QueryStringParameters: ticket}) {
		return nil, errNetwork
	}
	response, conn, err := upgrade(r, l.awake)
	if err == nil {
		l.uplinks.Store(id, uplink{conn, l})
		l.running.Go(func() { l.hear(id, conn) })
	}
	return response, err
}

func (l *laptop) hear(id string, conn *websocket.Conn) {
	conn.SetReadLimit(socket.MaxFrameBytes)
	for {
		_, frame, err := conn.Read(l.life)
		if err != nil {
			break
		}
		d := l.dice(l.name + " sends " + frameName(frame))
		if d.strikes(socketClosed) {
			break
		}
		if l.trace("frame", "%s %s", d.name, frame); l.awake() && !l.lost(frame) {
			d.carry(framesUp, func() {
				l.relay(d.name, id, relay.Message, events.APIGatewayWebsocketProxyRequest{Body: string(l.without.alterReport(frame))})
			})
		}
	}
	_ = conn.CloseNow()
	d := l.dice(l.name + " $disconnect")
	l.after(d.between(0, time.Second), func() { l.uplinks.Delete(id) }) // until then, posts to it succeed
	d.carry(framesUp, func() { l.relay(d.name, id, relay.Disconnect, events.APIGatewayWebsocketProxyRequest{}) })
}

// lose lets a scene choose frames that never arrive.
func (l *laptop) lose(frames func([]byte) bool) { l.losing.Store(&frames) }

func (l *laptop) lost(frame []byte) bool {
	chosen := l.losing.Load()
	return chosen != nil && (*chosen)(frame)
}

func frameName(frame []byte) string {
	return gjson.GetBytes(frame, "type").Str + " " + gjson.GetBytes(frame, "body.kind").Str
}

type faultySockets struct{ *history }

func (f faultySockets) Post(ctx context.Context, connectionID string, frame []byte) error {
	return call(ctx, socketCalls, writing, func() error {
		found, open := f.uplinks.Load(connectionID)
		if err := socket.Validate(frame); err != nil {
			return err
		} else if !open {
			return socket.ErrGone
		}
		if f.without.address {
			for _, other := range f.uplinks.Range {
				if other != found && gjson.GetBytes(frame, "type").Str == protocol.TypeRequest {
					found = other
					break
				}
			}
		}
		to, in := found.(uplink), invocationOf(ctx)
		f.trace("frame", "%s gets %s", to.laptop.name, frame)
		to.laptop.receives(string(frame))
		in.carry(framesDown, func() {
			if to.laptop.awake() && !to.laptop.lost(frame) {
				if gjson.GetBytes(frame, "type").Str == protocol.TypeRequest {
					to.laptop.noteRequest(gjson.GetBytes(frame, "body"))
					to.laptop.lightFuse(gjson.GetBytes(frame, "body.method").Str)
				}
				_ = to.Write(f.life, websocket.MessageText, frame) // it may have closed since
			}
		})
		return nil
	})
}

func (f faultySockets) Close(ctx context.Context, connectionID string) error {
	return call(ctx, socketCalls, writing, func() error {
		if found, open := f.uplinks.Load(connectionID); open {
			f.after(50*time.Millisecond, func() { _ = found.(uplink).CloseNow() })
		}
		return nil
	})
}
