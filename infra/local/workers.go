package local

import (
	"context"
	"runtime/debug"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"agentcontroller/functions/push"
	"agentcontroller/functions/tick"
	"agentcontroller/functions/work"
	"agentcontroller/shared/platform/queue"
)

// invoke runs a function once. As on Lambda, a panic ends only that invocation.
func (s *Server) invoke(ctx context.Context, name string, function func(context.Context) error) {
	ctx, cancel := invocation(ctx)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			s.gateway.Log.ErrorContext(ctx, "function panicked", "function", name, "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	if err := function(ctx); err != nil {
		s.gateway.Log.ErrorContext(ctx, "function failed", "function", name, "error", err)
	}
}

// pushBatches is how many batches are sent at once, so that a slow receiver does not hold up the next push.
const pushBatches = 16

type queueFunction = func(context.Context, events.SQSEvent) (events.SQSEventResponse, error)

// pollQueues feeds each queue to its function until ctx ends.
func (s *Server) pollQueues(ctx context.Context) {
	s.running.Go(func() { s.pollQueue(ctx, "push", s.gateway.Push, push.Handler(s.gateway), pushBatches) })
	s.pollQueue(ctx, "work", s.gateway.Work, work.Handler(s.gateway), 1)
}

func (s *Server) pollQueue(ctx context.Context, name string, from queue.Queue, function queueFunction, batches int) {
	busy := make(chan struct{}, batches)
	for ctx.Err() == nil {
		messages, err := from.Receive(ctx)
		if len(messages) > 0 {
			busy <- struct{}{}
			s.running.Go(func() {
				defer func() { <-busy }()
				s.invoke(ctx, name, func(ctx context.Context) error { return handleBatch(ctx, from, function, messages) })
			})
		}
		if err != nil && ctx.Err() == nil {
			s.gateway.Log.WarnContext(ctx, "could not read a queue", "queue", name, "error", err)
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
}

func handleBatch(ctx context.Context, from queue.Queue, function queueFunction, messages []queue.Message) error {
	var event events.SQSEvent
	for _, message := range messages {
		event.Records = append(event.Records, events.SQSMessage{MessageId: message.ID, Body: message.Body, EventSource: "aws:sqs"})
	}
	response, err := function(ctx, event)
	if err != nil {
		return err
	}
	var handled []string
	for _, message := range messages {
		if !slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.ID}) {
			handled = append(handled, message.Receipt)
		}
	}
	return from.Delete(ctx, handled...)
}

// sweeper is a table that has no TTL service behind it.
type sweeper interface {
	Sweep(ctx context.Context, now time.Time) error
}

func (s *Server) tickEachMinute(ctx context.Context) {
	ticker := s.gateway.Clock.NewTicker(time.Minute)
	defer ticker.Stop()
	for {
		now := s.gateway.Clock.Now()
		s.invoke(ctx, "tick", func(ctx context.Context) error {
			return tick.Handler(s.gateway)(ctx, events.EventBridgeEvent{Source: "aws.events", DetailType: "Scheduled Event", Time: now})
		})
		if store, ok := s.gateway.Table.(sweeper); ok {
			s.invoke(ctx, "sweep", func(ctx context.Context) error { return store.Sweep(ctx, now) })
		}
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
			return
		}
	}
}
