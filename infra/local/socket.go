package local

import (
	"bufio"
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/coder/websocket"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"agentcontroller/functions/relay"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/platform/socket"
)

const (
	// API Gateway closes a socket after these.
	idleLimit = 10 * time.Minute
	ageLimit  = 2 * time.Hour
	// maxInvocations bounds the messages of one socket that are handled at once.
	maxInvocations = 32
	// socketBufferBytes holds most frames. A larger one takes a second system call.
	socketBufferBytes = 1 << 10
)

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		refusal := httpapi.Refuse(fault.New(fault.Invalid, "websocket_upgrade_required", "This address takes only a WebSocket."))
		refusal.StatusCode = http.StatusUpgradeRequired
		write(w, refusal)
		return
	}
	s.connections.spare(r)
	s.sockets.Add(1)
	defer s.sockets.Done()
	id := rand.Text()
	if answer := s.connect(r, id); answer.StatusCode != http.StatusOK {
		write(w, answer)
		return
	}
	expired, expire := context.WithCancel(context.Background())
	idle := s.gateway.Clock.AfterFunc(idleLimit, expire)
	age := s.gateway.Clock.AfterFunc(ageLimit, expire)
	disconnect := func() {
		idle.Stop()
		age.Stop()
		s.relaySlots <- struct{}{}
		defer s.relaySlots.free()
		s.invokeRelay(s.life, socketEvent(id, relay.Disconnect, "$disconnect"))
	}
	conn, err := websocket.Accept(smallBuffers{w}, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // checkOrigin has done it
		OnPingReceived:     func(context.Context, []byte) bool { idle.Reset(idleLimit); return true },
	})
	if err != nil {
		disconnect() // Accept has answered
		return
	}
	// The request's goroutine ends here, and with it a stack that is larger than all the rest of a socket.
	s.sockets.Go(func() {
		defer disconnect()
		defer conn.CloseNow()
		defer s.hub.Attach(id, conn)()
		defer context.AfterFunc(expired, func() { _ = conn.Close(websocket.StatusGoingAway, "Going away") })()
		s.readMessages(s.life, id, conn, func() { idle.Reset(idleLimit) })
	})
}

// smallBuffers gives a socket buffers of its own. With the HTTP server's, they were most of its memory.
type smallBuffers struct{ http.ResponseWriter }

// Hijack implements http.Hijacker.
func (w smallBuffers) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, socketBufferBytes), bufio.NewWriterSize(conn, socketBufferBytes)), nil
}

func (s *Server) connect(r *http.Request, id string) events.APIGatewayV2HTTPResponse {
	if err := s.relaySlots.take(r.Context()); err != nil {
		return httpapi.Refuse(err)
	}
	defer s.relaySlots.free()
	event := socketEvent(id, relay.Connect, "$connect")
	event.QueryStringParameters = map[string]string{"ticket": r.URL.Query().Get("ticket")}
	answer := s.invokeRelay(r.Context(), event)
	return events.APIGatewayV2HTTPResponse{StatusCode: answer.StatusCode, Headers: answer.Headers, Body: answer.Body}
}

// readMessages invokes the relay for each message. Invocations overlap, so order is lost, as on AWS.
func (s *Server) readMessages(ctx context.Context, id string, conn *websocket.Conn, sawMessage func()) {
	conn.SetReadLimit(socket.MaxFrameBytes)
	var invocations errgroup.Group
	invocations.SetLimit(maxInvocations)
	defer invocations.Wait() //nolint:errcheck // none returns an error
	for {
		kind, text, err := conn.Read(ctx)
		if err != nil {
			return
		}
		if kind != websocket.MessageText {
			_ = conn.Close(websocket.StatusUnsupportedData, "Binary is not supported")
			return
		}
		sawMessage()
		invocations.Go(func() error {
			if s.relaySlots.take(ctx) != nil {
				return nil // it is sent again
			}
			defer s.relaySlots.free()
			message := socketEvent(id, relay.Message, "$default")
			message.Body = string(text)
			s.invokeRelay(ctx, message)
			return nil
		})
	}
}

func socketEvent(connectionID, eventType, routeKey string) events.APIGatewayWebsocketProxyRequest {
	return events.APIGatewayWebsocketProxyRequest{RequestContext: events.APIGatewayWebsocketProxyRequestContext{
		ConnectionID: connectionID, EventType: eventType, RouteKey: routeKey, RequestID: uuid.NewString(),
	}}
}

func (s *Server) invokeRelay(ctx context.Context, event events.APIGatewayWebsocketProxyRequest) (response events.APIGatewayProxyResponse) {
	response.StatusCode = http.StatusBadGateway
	s.invoke(ctx, "relay", func(ctx context.Context) (err error) {
		response, err = s.Relay(ctx, event)
		return err
	})
	return response
}
