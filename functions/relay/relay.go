// Package relay is the function behind the WebSocket API.
package relay

import (
	"context"
	"net/http"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/app"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/logs"
	"agentcontroller/shared/model/feed"
)

// The event types of API Gateway.
const (
	Connect    = "CONNECT"
	Message    = "MESSAGE"
	Disconnect = "DISCONNECT"
)

// Function is the Lambda handler.
type Function func(context.Context, events.APIGatewayWebsocketProxyRequest) (events.APIGatewayProxyResponse, error)

// Handler serves $connect, $default and $disconnect.
func Handler(gateway *app.App) Function {
	return func(ctx context.Context, event events.APIGatewayWebsocketProxyRequest) (events.APIGatewayProxyResponse, error) {
		ctx, cancel := context.WithTimeout(logs.WithRequest(ctx, event.RequestContext.RequestID), httpapi.Timeout)
		defer cancel()
		var err error
		switch id := event.RequestContext.ConnectionID; event.RequestContext.EventType {
		case Connect:
			if ticket := event.QueryStringParameters["ticket"]; feed.IsTicket(ticket) {
				err = gateway.Feeds.Open(ctx, id, ticket)
			} else {
				err = gateway.Machines.OpenSocket(ctx, id, ticket)
			}
		case Message:
			err = gateway.Relay.ReceiveFrame(ctx, id, []byte(event.Body))
		case Disconnect:
			err = gateway.Machines.CloseSocket(ctx, id)
		}
		if err == nil {
			return events.APIGatewayProxyResponse{StatusCode: http.StatusOK}, nil
		}
		refusal := httpapi.Refuse(err)
		fields := []any{"event", event.RequestContext.EventType, "error", err}
		if refusal.StatusCode >= http.StatusInternalServerError {
			fields = append(fields, logs.Errors.Of(1))
		}
		gateway.Log.WarnContext(ctx, "relay event refused", fields...)
		return events.APIGatewayProxyResponse{StatusCode: refusal.StatusCode, Headers: refusal.Headers, Body: refusal.Body}, nil
	}
}
