package platformtest_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/queue/memqueue"
	"agentcontroller/shared/platform/queue/sqsqueue"
)

func newQueue(t *testing.T, clock clockwork.Clock) queue.Queue {
	if platformtest.OnAWS() {
		stack := platformtest.NewStack(t)
		return sqsqueue.New(stack.Config, stack.QueueURL)
	}
	return memqueue.New(clock)
}

func receiveOne(t *testing.T, q queue.Queue) queue.Message {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		messages, err := q.Receive(ctx)
		require.NoError(t, err)
		if len(messages) > 0 {
			require.Len(t, messages, 1)
			return messages[0]
		}
	}
}

func TestQueueHidesWhatIsDelayedOrInHand(t *testing.T) {
	q := newQueue(t, clockwork.NewFakeClock())
	require.NoError(t, q.Send(t.Context(), "later", queue.MaxDelay))
	require.NoError(t, q.Send(t.Context(), "first 你好", 0))
	first := receiveOne(t, q)
	assert.Equal(t, "first 你好", first.Body)

	require.NoError(t, q.Send(t.Context(), "second", 0))
	second := receiveOne(t, q)
	assert.Equal(t, "second", second.Body)
	assert.NotEqual(t, first.ID, second.ID)
	assert.NoError(t, q.Delete(t.Context(), first.Receipt, second.Receipt))
}

func TestQueueKeepsSQSsLimits(t *testing.T) {
	q := newQueue(t, clockwork.NewFakeClock())
	require.ErrorIs(t, q.Send(t.Context(), "", 0), queue.ErrLimit)
	require.ErrorIs(t, q.Send(t.Context(), strings.Repeat("x", queue.MaxBodyBytes+1), 0), queue.ErrLimit)
	require.ErrorIs(t, q.Send(t.Context(), "x", queue.MaxDelay+time.Second), queue.ErrLimit)
}

func TestQueueDeliversAgainAndThenSetsAside(t *testing.T) {
	if platformtest.OnAWS() {
		t.Skip("SQS does this by its own clock, as template.yaml tells it")
	}
	clock := clockwork.NewFakeClock()
	q := newQueue(t, clock)
	require.NoError(t, q.Send(t.Context(), "handled", 0))
	require.NoError(t, q.Delete(t.Context(), receiveOne(t, q).Receipt))
	require.NoError(t, q.Send(t.Context(), "fails", time.Minute))
	for range queue.MaxReceives {
		clock.Advance(queue.Visibility)
		assert.Equal(t, "fails", receiveOne(t, q).Body)
	}
	clock.Advance(queue.Visibility)
	require.NoError(t, q.Send(t.Context(), "next", 0))
	assert.Equal(t, "next", receiveOne(t, q).Body)
}
