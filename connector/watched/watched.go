// Package watched adds to a thread's text in progress what has changed in its history. A watcher
// then need not read the history at each step, which on AWS would be most of what a turn costs.
package watched

import (
	"context"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/protocol"
)

const (
	// followed is how many of the newest parts are compared. The console reads as many.
	followed   = 60
	readWithin = 5 * time.Second
	// restFactor keeps a host whose history is slow to read from being read all the time.
	restFactor  = 3
	longestRest = time.Second
	// maxLiveBytes leaves room in a frame for the gateway's event around it.
	maxLiveBytes = protocol.MaxFrameBytes - 4<<10
)

// Thread is one watch.
type Thread struct {
	Newest func(ctx context.Context, limit int) (protocol.History, error)
	Send   func(protocol.Live)
	// Pause is what the gateway asks for after each piece of a reply.
	Pause func() time.Duration
	Clock clockwork.Clock

	mu sync.Mutex
	// last is what the host showed when end was read.
	last protocol.Live
	end  ending
}

// Show sends what a host shows, and returns when the next may follow.
func (t *Thread) Show(ctx context.Context, live protocol.Live) {
	t.mu.Lock()
	defer t.mu.Unlock()
	began := t.Clock.Now()
	// A new message may be the only sign that those before it have ended.
	atEdge := live.MessageID != t.last.MessageID || live.Streaming != t.last.Streaming
	mayDiffer := t.end.state == "" || live.Steps != t.last.Steps || atEdge
	t.last = live
	if mayDiffer {
		live.Changes = t.readChanges(ctx)
	}
	if t.end.state != "" {
		live.Steps = t.end.state
	}
	if live.Changes != nil && protocol.Size(live) > maxLiveBytes {
		live.Changes = nil
	}
	t.Send(live)
	var rest time.Duration
	if mayDiffer {
		rest = min(restFactor*t.Clock.Since(began), longestRest)
	}
	if live.Streaming {
		rest = max(rest, t.Pause())
	}
	t.wait(ctx, rest)
}

// readChanges leaves no ending after a failure. The host's own Steps then has watchers read for themselves.
func (t *Thread) readChanges(ctx context.Context) *protocol.StepChanges {
	ctx, cancel := context.WithTimeout(ctx, readWithin)
	defer cancel()
	before := t.end
	t.end = ending{}
	page, err := t.Newest(ctx, followed)
	if err != nil {
		return nil
	}
	t.end = endingOf(page.Entries)
	return t.end.changesSince(before)
}

func (t *Thread) wait(ctx context.Context, pause time.Duration) {
	if pause <= 0 {
		return
	}
	select {
	case <-t.Clock.After(pause):
	case <-ctx.Done():
	}
}
