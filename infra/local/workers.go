package local

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/uuid"

	"agentcontroller/functions/push"
	"agentcontroller/functions/retention"
	"agentcontroller/functions/tick"
	"agentcontroller/functions/tools"
	"agentcontroller/functions/transcribe"
	"agentcontroller/functions/work"
	"agentcontroller/shared/logs"
	"agentcontroller/shared/platform/queue"
)

// invoke runs a function once. As on Lambda, a panic ends only that invocation.
func (s *Server) invoke(ctx context.Context, name string, function func(context.Context) error) {
	ctx, cancel := invocation(ctx)
	defer cancel()
	s.guard(ctx, name, function)
}

func (s *Server) guard(ctx context.Context, name string, function func(context.Context) error) {
	ctx = logs.WithFunction(ctx, name)
	defer func() {
		if cause := recover(); cause != nil {
			s.gateway.Log.ErrorContext(ctx, name+" panicked", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	if err := function(ctx); err != nil && !errors.Is(err, context.Canceled) {
		s.gateway.Log.ErrorContext(ctx, name+" failed", "error", err)
	}
}

const (
	// deliveries is how many are sent at once. They only wait, so there is room for the first burst at a receiver that hangs.
	deliveries = 1024
	toolCalls  = 32
	// slowTimeout is that of the transcribe and tools functions in template.yaml.
	slowTimeout = 170 * time.Second
)

type queueFunction = func(context.Context, events.SQSEvent) (events.SQSEventResponse, error)

// consumer is a queue's function, with how many batches of what size it is given at once.
type consumer struct {
	name          string
	from          queue.Queue
	function      queueFunction
	batches, size int
	invoke        func(context.Context, string, func(context.Context) error)
}

// pollQueues feeds each queue to its function until ctx ends.
func (s *Server) pollQueues(ctx context.Context) {
	for _, c := range []consumer{
		{"work", s.gateway.Queues.Work, bind(s, "work", work.Handler), 1, queue.MaxBatch, s.invoke},
		{"push", s.gateway.Queues.Push, bind(s, "push", push.Handler), deliveries, 1, s.invoke},
		{"retention", s.gateway.Queues.Retention, bind(s, "retention", retention.Handler), 1, queue.MaxBatch, s.invoke},
		{"tools", s.gateway.Queues.Tools, bind(s, "tools", tools.Handler), toolCalls, 1, s.invokeSlow},
		{"transcribe", s.gateway.Queues.Transcription, bind(s, "transcribe", transcribe.Handler), s.gateway.Captures.Transcriber.Concurrency, 1, s.invokeSlow},
	} {
		s.workers.Go(func() { s.pollQueue(ctx, c) })
	}
}

// invokeSlow breaks a function off when the server's grace is over, since it could take minutes.
func (s *Server) invokeSlow(_ context.Context, name string, function func(context.Context) error) {
	ctx, cancel := context.WithTimeout(s.life, slowTimeout)
	defer cancel()
	s.guard(ctx, name, function)
}

func (s *Server) pollQueue(ctx context.Context, c consumer) {
	busy := make(chan struct{}, c.batches)
	for ctx.Err() == nil {
		messages, err := c.from.Receive(logs.WithFunction(ctx, c.name))
		for batch := range slices.Chunk(messages, c.size) {
			busy <- struct{}{}
			if ctx.Err() != nil {
				return // the message comes again
			}
			s.workers.Go(func() {
				defer func() { <-busy }()
				c.invoke(ctx, c.name, func(ctx context.Context) error { return handleBatch(ctx, c.from, c.function, batch) })
			})
		}
		if err != nil && ctx.Err() == nil {
			s.gateway.Log.WarnContext(ctx, "could not read a queue", "queue", c.name, "error", err)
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
		event.Records = append(event.Records, events.SQSMessage{MessageId: uuid.NewString(), Body: message.Body, EventSource: "aws:sqs"})
	}
	response, err := function(ctx, event)
	if err != nil {
		return err
	}
	var handled []string
	for i, message := range messages {
		if !slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: event.Records[i].MessageId}) {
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
			return tick.Handler(s.gateway)(ctx, events.EventBridgeEvent{ID: uuid.NewString(), Source: "aws.events", DetailType: "Scheduled Event", Time: now})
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
