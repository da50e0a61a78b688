package connector

import (
	"context"
	"maps"
	"slices"
	"time"

	"agentcontroller/connector/watched"
	"agentcontroller/shared/protocol"
)

// maxWatches leaves room for those that the gateway has ended, since its word of that may come late or never.
const maxWatches = 2 * protocol.MaxWatches

// watch is a thread whose text in progress is being sent.
type watch struct {
	threadID string
	since    time.Time
	cancel   context.CancelFunc
}

// setWatch ends any watch of a thread and, if asked to, starts a new one.
func (x *dispatcher) setWatch(threadID string, wanted bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if earlier := x.watches[threadID]; earlier != nil {
		x.endWatch(earlier)
	}
	if !wanted {
		return
	}
	if len(x.watches) >= maxWatches {
		all := slices.Collect(maps.Values(x.watches))
		x.endWatch(slices.MinFunc(all, func(a, b *watch) int { return a.since.Compare(b.since) }))
	}
	ctx, cancel := context.WithCancel(x.life)
	lease := x.Clock.AfterFunc(protocol.WatchLease, cancel)
	started := &watch{threadID: threadID, since: x.Clock.Now(), cancel: cancel}
	x.watches[threadID] = started
	x.running.Go(func() {
		defer lease.Stop()
		x.stream(ctx, threadID)
		x.mu.Lock()
		defer x.mu.Unlock()
		x.endWatch(started)
	})
}

func (x *dispatcher) stream(ctx context.Context, threadID string) {
	newest := func(ctx context.Context, limit int) (protocol.History, error) {
		return x.hosts.For(threadID, "").Newest(ctx, threadID, limit)
	}
	thread := watched.Thread{Newest: newest, Send: x.link.Show, Pause: x.link.LivePause, Clock: x.Clock}
	x.hosts.Stream(ctx, threadID, func(live protocol.Live) { thread.Show(ctx, live) })
}

// endWatch needs the dispatcher locked.
func (x *dispatcher) endWatch(w *watch) {
	w.cancel()
	if x.watches[w.threadID] == w {
		delete(x.watches, w.threadID)
	}
}
