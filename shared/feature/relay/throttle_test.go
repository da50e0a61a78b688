package relay_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/functions/relay"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/settings"
)

const (
	busyAgents           = 8
	newAccountsFunctions = 10
	tick                 = 50 * time.Millisecond
	// An invocation holds its function for this long.
	invocationTakes = 30 * time.Millisecond
)

// quota is an account's concurrent functions. Like Lambda, it refuses what does not fit.
type quota struct {
	mu                   sync.Mutex
	limit, running, peak int
	// framesRunning and framesPeak are the socket's share of those.
	framesRunning, framesPeak int
	// refused counts by the way that the invocation came.
	refused map[string]int
}

// admit takes a function, if one is free, until release is called.
func (q *quota) admit(way string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running >= q.limit {
		q.refused[way]++
		return false
	}
	q.running++
	q.peak = max(q.peak, q.running)
	return true
}

func (q *quota) release() { q.locked(func() { q.running-- }) }

func (q *quota) locked(do func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	do()
}

func (q *quota) limitRelay(pass relay.Function) relay.Function {
	return func(ctx context.Context, event events.APIGatewayWebsocketProxyRequest) (events.APIGatewayProxyResponse, error) {
		if !q.admit("socket") {
			return events.APIGatewayProxyResponse{StatusCode: http.StatusTooManyRequests}, nil
		}
		defer q.release()
		q.locked(func() {
			q.framesRunning++
			q.framesPeak = max(q.framesPeak, q.framesRunning)
		})
		defer q.locked(func() { q.framesRunning-- })
		time.Sleep(invocationTakes)
		return pass(ctx, event)
	}
}

func (q *quota) limitRequests(pass http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			if !q.admit("request") {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			defer q.release()
			time.Sleep(invocationTakes)
		}
		pass.ServeHTTP(w, r)
	})
}

// limitedQueue keeps a refused batch and offers it again, as Lambda's poller does.
type limitedQueue struct {
	queue.Queue
	quota *quota
}

func (l limitedQueue) Receive(ctx context.Context) ([]queue.Message, error) {
	messages, err := l.Queue.Receive(ctx)
	if len(messages) == 0 {
		return nil, err
	}
	for !l.quota.admit("queue") {
		time.Sleep(time.Second)
	}
	time.AfterFunc(invocationTakes, l.quota.release)
	return messages, err
}

// insist sends a request until a function is free for it, as our clients do.
func insist(by rig.Caller, method, path string, body any) rig.Reply {
	for {
		reply, err := by.Try(method, path, body)
		require.NoError(by.T, err)
		if reply.Status != http.StatusServiceUnavailable {
			return reply
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// playBusyAgents has eight watched agents work in step, and then each ask for an approval. It checks that nothing is lost or repeated.
func playBusyAgents(t *testing.T, limit int) (peak int, refused map[string]int) {
	onLambda, err := settings.Parse([]string{"AWS_LAMBDA_FUNCTION_NAME=relay"})
	require.NoError(t, err)
	w := rig.PrepareWorld(t, "ALLOW_PRIVATE_URLS=1")
	w.Gateway.Settings.RelayWindow = onLambda.RelayWindow
	w.Gateway.Settings.LivePause = onLambda.LivePause
	q := &quota{limit: newAccountsFunctions, refused: map[string]int{}}
	w.Server.Relay = q.limitRelay(w.Server.Relay)
	for _, each := range []*queue.Queue{&w.Gateway.Queues.Work, &w.Gateway.Queues.Push} {
		*each = limitedQueue{*each, q}
	}
	w.Serve()
	phone := w.Owner.AddBrowser()
	l := w.EnrolLaptop(2)
	front := rig.NewServer(t, q.limitRequests(rig.NewProxy(t, w.URL))).URL
	l.Uplink.SetTarget(front)
	owner := l.Owner.With("Prefer", "respond-async")
	owner.URL = front
	for i := range busyAgents {
		l.T3.AddThread(fmt.Sprint(i), "Thread", "approval-required")
	}
	l.StartConnector()
	l.AwaitLive()
	time.Sleep(time.Second)
	q.locked(func() { q.limit = limit })

	stopClock := rig.Background(t, func(ctx context.Context) {
		for ctx.Err() == nil {
			l.Clock.Advance(tick)
			time.Sleep(tick)
		}
	})
	var commands []string
	for i := range busyAgents {
		for _, text := range []string{"TOIL", "APPROVE"} {
			intent := rig.Object{"environmentId": l.ID, "threadId": fmt.Sprint(i), "intent": rig.Prompt(text), "deliverWithinSeconds": 600}
			commands = append(commands, insist(owner, "POST", "/v1/intents", intent).Is(202).Text("command.id"))
		}
	}
	for range 8 {
		for i := range busyAgents {
			insist(owner, "POST", l.ThreadPath(fmt.Sprint(i))+"/watch", rig.Object{}).Is(200)
		}
		var screen sync.WaitGroup
		for _, path := range []string{"/v1/board", "/v1/inbox"} {
			screen.Go(func() { assert.Equal(t, 200, insist(owner, "GET", path, nil).Status) })
		}
		screen.Wait()
		time.Sleep(40 * time.Second)
	}
	stopClock()

	q.locked(func() {
		assert.LessOrEqual(t, q.framesPeak, 6, "a machine's socket leaves four functions to the rest")
		peak, refused = q.peak, maps.Clone(q.refused)
		q.limit = newAccountsFunctions // for the reads of history
	})
	assert.Len(t, l.Owner.Get("/v1/inbox").Is(200).Get("items").Array(), busyAgents)
	pushed := map[string]int{}
	for _, title := range phone.Titles() {
		pushed[title]++
	}
	assert.Equal(t, busyAgents, pushed["An agent has finished"])
	assert.Equal(t, busyAgents, pushed["An agent needs approval"])
	for i := range busyAgents {
		history := l.Owner.Get(l.ThreadPath(fmt.Sprint(i)) + "/messages").Is(200)
		assert.Equal(t, []string{"TOIL", "APPROVE"}, history.Texts(`messages.#(role=="user")#.text`))
		assert.Equal(t, "completed", l.Owner.Get("/v1/commands/"+commands[2*i]).Text("command.status"))
		assert.Equal(t, "dispatched", l.Owner.Get("/v1/commands/"+commands[2*i+1]).Text("command.status"))
	}
	return peak, refused
}

func TestEightBusyAgentsFitANewAccountsFunctions(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.Run(t, func(t *testing.T) {
		peak, refused := playBusyAgents(t, newAccountsFunctions)
		assert.Empty(t, refused)
		t.Log("busy at once:", peak)
	})
}

func TestEightBusyAgentsLoseNothingWhenThrottled(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.Run(t, func(t *testing.T) {
		_, refused := playBusyAgents(t, 1)
		for _, way := range []string{"socket", "request", "queue"} {
			assert.Positive(t, refused[way], way)
		}
	})
}
