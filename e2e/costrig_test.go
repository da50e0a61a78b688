package e2e

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/meter"
	"agentcontroller/e2e/rig"
	"agentcontroller/functions/relay"
	"agentcontroller/shared/app"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/settings"
)

// costRig is a world whose every invocation is metered, with rate limits on, as they are on AWS.
type costRig struct {
	*rig.Laptop
	requests, jobs meter.Meter
	batches        atomic.Int32

	// mu lets the relay take one event at a time, so that none conflicts.
	mu     sync.Mutex
	frames []meteredFrame
}

type meteredFrame struct {
	text string
	used meter.Usage
}

func newCostRig(t *testing.T) *costRig {
	rig.EmbeddedOnly(t)
	w, r := rig.PrepareWorld(
		t,
		"ALLOW_PRIVATE_URLS=1",
		"USER_WRITE_RATE_LIMIT=99",
		"DEVICE_WRITE_RATE_LIMIT=99",
		"DEVICE_HEARTBEAT_RATE_LIMIT=99",
		"CONNECTOR_WRITE_RATE_LIMIT=99",
	), &costRig{}
	w.Gateway.Settings.LivePause = onLambda(t).LivePause
	w.Server.Isolate = func(function string) *app.App {
		switch function {
		case "tick":
			return w.Gateway // it serves all accounts
		case "work", "push":
			r.jobs.Add(func(u *meter.Usage) { u.Jobs++ })
			return r.jobs.Wrap(w.Gateway)
		default:
			r.requests.Add(func(u *meter.Usage) { u.Requests++ })
			return r.requests.Wrap(w.Gateway)
		}
	}
	w.Server.Relay = func(ctx context.Context, event events.APIGatewayWebsocketProxyRequest) (events.APIGatewayProxyResponse, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		var own meter.Meter
		own.Add(func(u *meter.Usage) { u.Frames++ })
		defer func() {
			r.frames = append(r.frames, meteredFrame{event.RequestContext.EventType + event.Body, own.Take()})
		}()
		return relay.Handler(own.Wrap(w.Gateway))(ctx, event)
	}
	w.Gateway.Queues.Work, w.Gateway.Queues.Push = watchedQueue{w.Gateway.Queues.Work, &r.batches}, watchedQueue{w.Gateway.Queues.Push, &r.batches}
	w.Serve()
	r.Laptop = w.AddLaptop(2)
	return r
}

func onLambda(t *testing.T) settings.Settings {
	parsed, err := settings.Parse([]string{"AWS_LAMBDA_FUNCTION_NAME=relay"})
	require.NoError(t, err)
	return parsed
}

// all is the cost of everything since the last call.
func (r *costRig) all() meter.Usage {
	rig.Settle(r.T)
	r.mu.Lock()
	defer r.mu.Unlock()
	used := sum(r.requests.Take(), r.jobs.Take())
	for _, frame := range r.frames {
		used = used.Plus(frame.used)
	}
	r.frames = nil
	return used
}

// request is the cost of the requests that do makes.
func (r *costRig) request(do func()) meter.Usage {
	r.requests.Take()
	do()
	return r.requests.Take()
}

// frameWith waits for the nth socket event that holds each of these texts, which & divides.
func (r *costRig) frameWith(texts string, nth int) (used meter.Usage) {
	r.T.Helper()
	rig.Until(r.T, "the relay has had "+texts, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		seen := 0
		for _, frame := range r.frames {
			if !slices.ContainsFunc(strings.Split(texts, "&"), func(text string) bool { return !strings.Contains(frame.text, text) }) {
				if seen, used = seen+1, frame.used; seen == nth {
					return true
				}
			}
		}
		return false
	})
	return used
}

// says is the cost of a listener's message.
func (r *costRig) says(socket *websocket.Conn, text string) meter.Usage {
	require.NoError(r.T, socket.Write(r.T.Context(), websocket.MessageText, []byte(text)))
	return r.frameWith("MESSAGE"+text, 1)
}

// job is the cost of the next batch of a queue.
func (r *costRig) job() meter.Usage {
	r.T.Helper()
	rig.Until(r.T, "a worker has finished", func() bool { return r.batches.Load() > 0 })
	r.batches.Store(0)
	return r.jobs.Take()
}

// watchedQueue counts the batches that have been handled.
type watchedQueue struct {
	queue.Queue
	batches *atomic.Int32
}

func (q watchedQueue) Delete(ctx context.Context, receipts ...string) error {
	defer q.batches.Add(1)
	return q.Queue.Delete(ctx, receipts...)
}

func sum(parts ...meter.Usage) (all meter.Usage) {
	for _, part := range parts {
		all = all.Plus(part)
	}
	return all
}
