// Package meter counts what a gateway asks of its platform, in the units that AWS bills. docs/reference/performance.md has the rules.
package meter

import (
	"context"
	"sync"
	"time"

	"agentcontroller/shared/app"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/ratelimit"
)

// Meter adds up.
type Meter struct {
	mu    sync.Mutex
	usage Usage
}

// Wrap returns the same gateway, with its table, queues and sockets counted.
func (m *Meter) Wrap(plain *app.App) *app.App {
	platform := *plain.Core
	platform.Table = meteredTable{plain.Table, m}
	platform.Sockets = meteredSockets{plain.Sockets, m}
	platform.Limiter = ratelimit.New(platform.Table, platform.Settings)
	for _, q := range []*queue.Queue{&platform.Queues.Work, &platform.Queues.Push, &platform.Queues.Transcription, &platform.Queues.Retention, &platform.Queues.Tools} {
		*q = meteredQueue{*q, m}
	}
	return app.New(platform)
}

// Add changes the usage.
func (m *Meter) Add(count func(*Usage)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	count(&m.usage)
}

// Take returns the usage, and starts afresh.
func (m *Meter) Take() (taken Usage) {
	m.Add(func(u *Usage) {
		taken = *u
		*u = Usage{}
	})
	return taken
}

type meteredQueue struct {
	queue.Queue
	meter *Meter
}

func (q meteredQueue) Send(ctx context.Context, body string, delay time.Duration) error {
	q.meter.Add(func(u *Usage) { u.Queued++ })
	return q.Queue.Send(ctx, body, delay)
}

type meteredSockets struct {
	socket.Sockets
	meter *Meter
}

func (s meteredSockets) Post(ctx context.Context, connectionID string, text []byte) error {
	s.meter.Add(func(u *Usage) { u.Posted++ })
	return s.Sockets.Post(ctx, connectionID, text)
}
