// Package work is the function that drains the work queue: it posts commands
// again, expires them and their holds, and cleans up after revocations.
package work

import (
	"context"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/app"
)

// Function is the Lambda handler.
type Function func(context.Context, events.SQSEvent) (events.SQSEventResponse, error)

// Handler reports each failed message, so that only those come again.
func Handler(gateway *app.App) Function {
	return func(ctx context.Context, event events.SQSEvent) (response events.SQSEventResponse, _ error) {
		for _, message := range event.Records {
			if err := gateway.DoWork(ctx, message.Body); err != nil {
				gateway.Log.ErrorContext(ctx, "work failed", "message", message.MessageId, "error", err)
				response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.MessageId})
			}
		}
		return response, nil
	}
}
