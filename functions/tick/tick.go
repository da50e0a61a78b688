// Package tick is the function that runs each minute, and queues the work that is overdue.
package tick

import (
	"context"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/app"
)

// Function is the Lambda handler.
type Function func(context.Context, events.EventBridgeEvent) error

// Handler may run twice or overlap itself: the workers expect repeats.
func Handler(gateway *app.App) Function {
	return func(ctx context.Context, _ events.EventBridgeEvent) error { return gateway.Tick(ctx) }
}
