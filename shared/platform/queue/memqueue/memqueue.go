// Package memqueue is the embedded side of the queue. It needs no disk: a message only
// points to a row of the table, from which a gateway fills its queues again as it starts.
package memqueue

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/platform/queue"
)

const (
	longPoll = 20 * time.Second
	// maxMessages bounds its memory. What is refused, tick finds in the table.
	maxMessages = 100_000
)

// Queue is one queue.
type Queue struct {
	clock clockwork.Clock
	sent  chan struct{}

	mu        sync.Mutex
	lastID    uint64
	messages  byTime
	byReceipt map[string]*message
}

var _ queue.Queue = (*Queue)(nil)

// New is empty.
func New(clock clockwork.Clock) *Queue {
	return &Queue{clock: clock, sent: make(chan struct{}, 1), byReceipt: map[string]*message{}}
}

// Send implements queue.Queue.
func (q *Queue) Send(ctx context.Context, body string, delay time.Duration) error {
	if err := errors.Join(ctx.Err(), queue.Validate(body, delay)); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.messages) == maxMessages {
		return fmt.Errorf("%w: %d messages wait", queue.ErrLimit, maxMessages)
	}
	q.lastID++
	m := &message{id: q.lastID, body: body, visibleFrom: q.now().Add(delay)}
	heap.Push(&q.messages, m)
	if m.index == 0 {
		select {
		case q.sent <- struct{}{}:
		default:
		}
	}
	return nil
}

// now is by the wall clock, as due times are. The monotonic one stops while a machine sleeps.
func (q *Queue) now() time.Time { return q.clock.Now().Round(0) }

// Receive implements queue.Queue.
func (q *Queue) Receive(ctx context.Context) ([]queue.Message, error) {
	taken, nextAt := q.take()
	if len(taken) > 0 {
		return taken, nil
	}
	timer := q.clock.NewTimer(nextAt.Sub(q.now()))
	defer timer.Stop()
	if !q.now().Before(nextAt) {
		return nil, ctx.Err() // the clock has jumped past the timer's making
	}
	select {
	case <-timer.Chan():
	case <-q.sent:
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

// take drops a message that has failed too often. Its row stays due.
func (q *Queue) take() (taken []queue.Message, nextAt time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.now()
	for nextAt = now.Add(longPoll); len(q.messages) > 0 && len(taken) < queue.MaxBatch; {
		m := q.messages[0]
		if m.visibleFrom.After(now) {
			return taken, now.Add(min(m.visibleFrom.Sub(now), longPoll))
		}
		delete(q.byReceipt, m.receipt)
		if m.receives == queue.MaxReceives {
			heap.Pop(&q.messages)
			continue
		}
		id := strconv.FormatUint(m.id, 10)
		m.receives++
		m.visibleFrom = now.Add(queue.Visibility)
		m.receipt = id + "." + strconv.Itoa(m.receives)
		q.byReceipt[m.receipt] = m
		heap.Fix(&q.messages, 0)
		taken = append(taken, queue.Message{ID: id, Body: m.body, Receipt: m.receipt})
	}
	return taken, nextAt
}

// Delete implements queue.Queue.
func (q *Queue) Delete(_ context.Context, receipts ...string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, receipt := range receipts {
		if m := q.byReceipt[receipt]; m != nil {
			delete(q.byReceipt, receipt)
			heap.Remove(&q.messages, m.index)
		}
	}
	return nil
}

type message struct {
	id              uint64
	body, receipt   string
	visibleFrom     time.Time
	receives, index int
}

// byTime is a heap.
type byTime []*message

func (h byTime) Len() int { return len(h) }

func (h byTime) Less(i, j int) bool {
	return cmp.Or(h[i].visibleFrom.Compare(h[j].visibleFrom), cmp.Compare(h[i].id, h[j].id)) < 0
}

func (h byTime) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index = i
	h[j].index = j
}

func (h *byTime) Push(m any) {
	m.(*message).index = len(*h)
	*h = append(*h, m.(*message))
}

func (h *byTime) Pop() any {
	last := len(*h) - 1
	m := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return m
}
