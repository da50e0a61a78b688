package local

import (
	"context"
	"runtime/debug"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"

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

func (s *Server) pollQueue(ctx context.Context) {
	for ctx.Err() == nil {
		messages, err := s.gateway.Work.Receive(ctx)
		if len(messages) > 0 {
			s.invoke(ctx, "work", func(ctx context.Context) error { return s.handleBatch(ctx, messages) })
		}
		if err != nil && ctx.Err() == nil {
			s.gateway.Log.WarnContext(ctx, "could not read the work queue", "error", err)
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
}

func (s *Server) handleBatch(ctx context.Context, messages []queue.Message) error {
	var event events.SQSEvent
	for _, message := range messages {
		event.Records = append(event.Records, events.SQSMessage{MessageId: message.ID, Body: message.Body, EventSource: "aws:sqs"})
	}
	response, err := work.Handler(s.gateway)(ctx, event)
	if err != nil {
		return err
	}
	var handled []string
	for _, message := range messages {
		if !slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.ID}) {
			handled = append(handled, message.Receipt)
		}
	}
	return s.gateway.Work.Delete(ctx, handled...)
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
