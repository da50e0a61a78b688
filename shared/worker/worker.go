// Package worker is what the functions that drain a queue share.
package worker

import (
	"context"
	"errors"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/shared/app"
	"agentcontroller/shared/logs"
)

// Function is the Lambda handler of such a function.
type Function func(context.Context, events.SQSEvent) (events.SQSEventResponse, error)

// InTurn works on a batch's messages one by one. It reports each that fails, so that only those come again.
func InTurn(gateway *app.App) Function {
	return func(ctx context.Context, event events.SQSEvent) (response events.SQSEventResponse, _ error) {
		for _, message := range event.Records {
			ctx := logs.WithRequest(ctx, message.MessageId)
			if err := gateway.DoWork(ctx, message.Body); err != nil {
				if !errors.Is(err, context.Canceled) {
					gateway.Log.ErrorContext(ctx, "work failed", "error", err)
				}
				response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.MessageId})
			}
		}
		return response, nil
	}
}
