package relay_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/settings"
)

const (
	busyAgents = 8
	// An invocation holds its function for this long.
	invocationTakes = 30 * time.Millisecond
)

// quota is an account's concurrent functions, as the relay uses them. Like Lambda, it refuses what does not fit.
type quota struct {
	mu                            sync.Mutex
	limit, running, peak, refused int
}

func (q *quota) admit() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running == q.limit {
		q.refused++
		return false
	}
	q.running++
	q.peak = max(q.peak, q.running)
	return true
}

func (q *quota) locked(do func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	do()
}

// playBusyAgents has eight watched agents work in step, and then each ask for an approval. It checks that nothing is lost.
func playBusyAgents(t *testing.T, q *quota) {
	onLambda, err := settings.Parse([]string{"AWS_LAMBDA_FUNCTION_NAME=relay"})
	require.NoError(t, err)
	w := rig.PrepareWorld(t, "ALLOW_PRIVATE_URLS=1")
	w.Gateway.Settings.RelayWindow = onLambda.RelayWindow
	w.Gateway.Settings.LivePause = onLambda.LivePause
	relay, limit := w.Server.Relay, q.limit
	q.limit = 10 // until the machine is live
	w.Server.Relay = func(ctx context.Context, event events.APIGatewayWebsocketProxyRequest) (events.APIGatewayProxyResponse, error) {
		if !q.admit() {
			return events.APIGatewayProxyResponse{StatusCode: http.StatusTooManyRequests}, nil
		}
		defer q.locked(func() { q.running-- })
		time.Sleep(invocationTakes)
		return relay(ctx, event)
	}
	w.Serve()
	l := w.EnrolLaptop(2)
	for i := range busyAgents {
		l.T3.AddThread(fmt.Sprint(i), "Thread", "approval-required")
	}
	l.StartConnector()
	l.AwaitLive()
	time.Sleep(time.Second)
	q.locked(func() { q.limit = limit })

	var commands []string
	for i := range busyAgents {
		for _, text := range []string{"TOIL", "APPROVE"} {
			intent := rig.Object{"environmentId": l.ID, "threadId": fmt.Sprint(i), "intent": rig.Prompt(text), "deliverWithinSeconds": 600}
			commands = append(commands, l.Owner.With("Prefer", "respond-async").Post("/v1/intents", intent).Is(202).Text("command.id"))
		}
	}
	const tick = 50 * time.Millisecond
	for elapsed := time.Duration(0); elapsed < 200*time.Second; elapsed += tick {
		for i := 0; elapsed%(time.Minute) == 0 && i < busyAgents; i++ {
			l.Owner.Post(fmt.Sprint("/v1/t3/environments/", l.ID, "/threads/", i, "/watch"), rig.Object{}).Is(200)
		}
		l.Clock.Advance(tick)
		time.Sleep(tick)
	}

	q.locked(func() { q.limit = 10 }) // for the reads of history
	assert.Len(t, l.Owner.Get("/v1/inbox").Is(200).Get("items").Array(), busyAgents)
	for i := range busyAgents {
		history := l.Owner.Get(l.ThreadPath(fmt.Sprint(i)) + "/messages").Is(200)
		assert.Equal(t, []string{"TOIL", "APPROVE"}, history.Texts(`messages.#(role=="user")#.text`))
		assert.Equal(t, "completed", l.Owner.Get("/v1/commands/"+commands[2*i]).Text("command.status"))
		assert.Equal(t, "dispatched", l.Owner.Get("/v1/commands/"+commands[2*i+1]).Text("command.status"))
	}
}

func TestEightBusyAgentsLeaveFourOfANewAccountsTenFunctions(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.Run(t, func(t *testing.T) {
		q := &quota{limit: 10}
		playBusyAgents(t, q)
		q.locked(func() {
			assert.Zero(t, q.refused)
			assert.LessOrEqual(t, q.peak, 6)
		})
	})
}

func TestEightBusyAgentsLoseNothingWhenThrottled(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.Run(t, func(t *testing.T) {
		q := &quota{limit: 1}
		playBusyAgents(t, q)
		q.locked(func() { assert.Greater(t, q.refused, 100) })
	})
}
