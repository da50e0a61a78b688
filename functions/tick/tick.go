// Package tick is the function that runs each minute, and queues the work that is overdue.
package tick

import (
	"context"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/app"
	"agentcontroller/shared/logs"
)

// Function is the Lambda handler.
type Function func(context.Context, events.EventBridgeEvent) error

// Handler may run twice or overlap itself: the workers expect repeats.
func Handler(gateway *app.App) Function {
	return func(ctx context.Context, event events.EventBridgeEvent) error {
		ctx = logs.WithRequest(ctx, event.ID)
		err := gateway.Health.Tick(ctx)
		if err == nil {
			gateway.Log.InfoContext(ctx, "tick", logs.Ticks.Of(1))
		}
		return err
	}
}
