// Package awake keeps the machine from sleeping while an agent's turn runs.
package awake

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/shared/protocol"
)

const retryAfter = time.Minute

// Keeper hears a workspace's records, as a t3.Sink does. A turn that waits for
// an answer counts as running: a sleeping laptop could not be given it.
type Keeper struct {
	mu sync.Mutex
	// running holds the keys of the threads that have a turn.
	running map[string]bool
	changed chan struct{}
}

// New holds nothing until Run is called.
func New() *Keeper { return &Keeper{running: map[string]bool{}, changed: make(chan struct{}, 1)} }

// Replace takes every record that exists.
func (k *Keeper) Replace(records []protocol.Record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.running)
	for _, record := range records {
		k.note(record)
	}
	k.signal()
}

// Set takes one record, or a tombstone.
func (k *Keeper) Set(record protocol.Record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.note(record)
	k.signal()
}

func (k *Keeper) note(record protocol.Record) {
	switch thread := record.Thread; {
	case record.Kind != protocol.KindThread:
	case thread != nil && thread.LatestTurn != nil && thread.LatestTurn.State == "running":
		k.running[record.Key] = true
	default:
		delete(k.running, record.Key)
	}
}

func (k *Keeper) signal() {
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

// await returns when whether any turn runs is as wanted, or ctx ends.
func (k *Keeper) await(ctx context.Context, wantRunning bool) {
	for ctx.Err() == nil {
		k.mu.Lock()
		running := len(k.running) > 0
		k.mu.Unlock()
		if running == wantRunning {
			return
		}
		select {
		case <-k.changed:
		case <-ctx.Done():
		}
	}
}

// Run holds the machine awake whenever a turn runs, until ctx ends.
func (k *Keeper) Run(ctx context.Context, clock clockwork.Clock, log *slog.Logger) {
	for k.await(ctx, true); ctx.Err() == nil; k.await(ctx, true) {
		busy, release := context.WithCancel(ctx)
		var holder sync.WaitGroup
		holder.Go(func() { holdAgainAndAgain(busy, clock, log) })
		k.await(ctx, false)
		release()
		holder.Wait()
	}
}

func holdAgainAndAgain(ctx context.Context, clock clockwork.Clock, log *slog.Logger) {
	for warned := false; ctx.Err() == nil; warned = true {
		if err := hold(ctx); ctx.Err() == nil && !warned {
			log.Warn("Cannot keep this machine awake.", "cause", err)
		}
		select {
		case <-clock.After(retryAfter):
		case <-ctx.Done():
		}
	}
}
