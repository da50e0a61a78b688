package main

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/infra/local"
	"agentcontroller/shared/app"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/settings"
)

// metered is a gateway in this process, since only there can its use of the table be counted.
type metered struct {
	*bench
	gateway *app.App
	// reads and writes count items, as DynamoDB bills them. A commit that conflicts counts too.
	reads, writes atomic.Int64
	mu            sync.Mutex
	longest       time.Duration
	received      map[string]time.Time
	stop          func()
}

// openMetered leaves it unserved.
func (b *bench) openMetered(name string) *metered {
	loaded := must(settings.Load([]string{
		"ENABLE_DEV_TOKENS=1", "FACTORY_TOKEN=bench", "FACTORY_WRITE_RATE_LIMIT=0", "USER_READ_RATE_LIMIT=0", "USER_WRITE_RATE_LIMIT=0",
		"DEVICE_READ_RATE_LIMIT=0", "DEVICE_WRITE_RATE_LIMIT=0",
	}))
	base := wiring.Base{
		Settings: loaded,
		Clock:    clockwork.NewRealClock(),
		Log:      slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	gateway, release, err := wiring.Embedded(context.Background(), base, filepath.Join(b.dir, name))
	m := &metered{gateway: must(gateway, err), received: map[string]time.Time{}, stop: func() { must(0, release()) }}
	gateway.Table = countedTable{gateway.Table, m}
	gateway.Queues.Work = timedQueue{gateway.Queues.Work, m}
	return m
}

func (b *bench) startMetered(name string) *metered {
	ctx, cancel := context.WithCancel(context.Background())
	m := b.openMetered(name)
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	m.bench = &bench{url: "http://" + listener.Addr().String()}
	server := local.New(m.gateway)
	release := m.stop
	var serving sync.WaitGroup
	serving.Go(func() { must(0, server.Serve(ctx, listener)) })
	m.stop = func() {
		cancel()
		serving.Wait()
		release()
	}
	return m
}

func (m *metered) took(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.longest = max(m.longest, d)
}

// rest waits for the background work of the set-up, and starts the counts afresh.
func (m *metered) rest() {
	must(0, m.gateway.Health.Tick(context.Background()))
	for m.reads.Swap(0)+m.writes.Swap(0) > 0 {
		time.Sleep(time.Second)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.longest = 0
}

type countedTable struct {
	table.Table
	*metered
}

func (t countedTable) Get(ctx context.Context, key table.Key) (table.Item, error) {
	t.reads.Add(1)
	return t.Table.Get(ctx, key)
}

func (t countedTable) Query(ctx context.Context, query table.Query) (table.Page, error) {
	page, err := t.Table.Query(ctx, query)
	t.reads.Add(int64(max(len(page.Items), 1)))
	return page, err
}

func (t countedTable) Overdue(ctx context.Context, shard int, now time.Time, cursor string) (table.Page, error) {
	page, err := t.Table.Overdue(ctx, shard, now, cursor)
	t.reads.Add(int64(len(page.Items)))
	return page, err
}

func (t countedTable) Commit(ctx context.Context, writes []table.Write) error {
	t.writes.Add(int64(len(writes)))
	return t.Table.Commit(ctx, writes)
}

// timedQueue times a batch from its receipt to its deletion, which spans the work function's invocation.
type timedQueue struct {
	queue.Queue
	*metered
}

func (q timedQueue) Receive(ctx context.Context) ([]queue.Message, error) {
	messages, err := q.Queue.Receive(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, message := range messages {
		q.received[message.Receipt] = time.Now()
	}
	return messages, err
}

func (q timedQueue) Delete(ctx context.Context, receipts ...string) error {
	q.mu.Lock()
	for _, receipt := range receipts {
		q.longest = max(q.longest, time.Since(q.received[receipt]))
		delete(q.received, receipt)
	}
	q.mu.Unlock()
	return q.Queue.Delete(ctx, receipts...)
}
