package local

import (
	"context"
	"crypto/rand"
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
)

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		refusal := httpapi.Refuse(fault.New(fault.Invalid, "websocket_upgrade_required", "This address takes only a WebSocket."))
		refusal.StatusCode = http.StatusUpgradeRequired
		write(w, refusal)
		return
	}
	s.sockets.Add(1)
	defer s.sockets.Done()
	ctx, id := r.Context(), rand.Text()
	connect := socketEvent(id, relay.Connect, "$connect")
	connect.QueryStringParameters = map[string]string{"ticket": r.URL.Query().Get("ticket")}
	if answer := s.invokeRelay(ctx, connect); answer.StatusCode != http.StatusOK {
		write(w, events.APIGatewayV2HTTPResponse{StatusCode: answer.StatusCode, Headers: answer.Headers, Body: answer.Body})
		return
	}
	defer s.invokeRelay(ctx, socketEvent(id, relay.Disconnect, "$disconnect"))

	expired := make(chan struct{}, 2)
	expire := func() {
		select {
		case expired <- struct{}{}:
		default:
		}
	}
	idle, age := s.gateway.Clock.AfterFunc(idleLimit, expire), s.gateway.Clock.AfterFunc(ageLimit, expire)
	defer idle.Stop()
	defer age.Stop()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // checkOrigin has done it
		OnPingReceived:     func(context.Context, []byte) bool { idle.Reset(idleLimit); return true },
	})
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow()
	defer s.hub.Attach(id, conn)()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.readMessages(ctx, id, conn, func() { idle.Reset(idleLimit) })
	}()
	select {
	case <-expired:
		_ = conn.Close(websocket.StatusGoingAway, "Going away")
	case <-ended:
	}
	<-ended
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
		message := socketEvent(id, relay.Message, "$default")
		message.Body = string(text)
		invocations.Go(func() error {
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
