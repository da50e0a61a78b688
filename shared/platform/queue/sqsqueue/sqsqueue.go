// Package sqsqueue is the AWS side of the queue.
package sqsqueue

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"agentcontroller/shared/platform/queue"
)

const longPollSeconds = 5

// Queue is one SQS queue.
type Queue struct {
	client *sqs.Client
	url    *string
}

var _ queue.Queue = (*Queue)(nil)

// New uses an existing queue.
func New(config aws.Config, url string) *Queue {
	return &Queue{client: sqs.NewFromConfig(config), url: &url}
}

// Send implements queue.Queue.
func (q *Queue) Send(ctx context.Context, body string, delay time.Duration) error {
	if err := queue.Validate(body, delay); err != nil {
		return err
	}
	input := &sqs.SendMessageInput{QueueUrl: q.url, MessageBody: &body, DelaySeconds: int32(math.Ceil(delay.Seconds()))}
	if _, err := q.client.SendMessage(ctx, input); err != nil {
		return fmt.Errorf("send to %s: %w", *q.url, err)
	}
	return nil
}

// Receive implements queue.Queue.
func (q *Queue) Receive(ctx context.Context) ([]queue.Message, error) {
	out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: q.url, MaxNumberOfMessages: queue.MaxBatch, WaitTimeSeconds: longPollSeconds,
	})
	if err != nil {
		return nil, fmt.Errorf("receive from %s: %w", *q.url, err)
	}
	messages := make([]queue.Message, len(out.Messages))
	for i, m := range out.Messages {
		messages[i] = queue.Message{ID: aws.ToString(m.MessageId), Body: aws.ToString(m.Body), Receipt: aws.ToString(m.ReceiptHandle)}
	}
	return messages, nil
}

// Delete implements queue.Queue.
func (q *Queue) Delete(ctx context.Context, receipts ...string) error {
	for _, receipt := range receipts {
		if _, err := q.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: q.url, ReceiptHandle: &receipt}); err != nil {
			return fmt.Errorf("delete from %s: %w", *q.url, err)
		}
	}
	return nil
}
