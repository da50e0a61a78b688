// Package queue carries hints to workers: SQS on AWS, memory when embedded.
// A message may arrive twice, and one that keeps failing is set aside.
package queue

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// SQS's limits, and the redrive policy of template.yaml.
const (
	MaxBodyBytes = 1 << 20
	MaxDelay     = 15 * time.Minute
	MaxBatch     = 10
	Visibility   = 3 * time.Minute
	MaxReceives  = 5
)

// ErrLimit reports a message that SQS would refuse.
var ErrLimit = errors.New("queue: over a limit")

// Message is one delivery.
type Message struct {
	ID   string
	Body string
	// Receipt deletes this delivery.
	Receipt string
}

// Queue is one queue. On AWS, Lambda's own poller does the receiving.
type Queue interface {
	Send(ctx context.Context, body string, delay time.Duration) error
	// Receive waits a while for messages, and hides those it returns for
	// Visibility. It may return none.
	Receive(ctx context.Context) ([]Message, error)
	Delete(ctx context.Context, receipts ...string) error
}

// Validate refuses what SQS would refuse.
func Validate(body string, delay time.Duration) error {
	if body == "" || len(body) > MaxBodyBytes || delay < 0 || delay > MaxDelay {
		return fmt.Errorf("%w: %d bytes delayed by %s", ErrLimit, len(body), delay)
	}
	return nil
}
