// Package awake keeps the machine from sleeping while an agent's turn runs.
package awake

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
)

const retryAfter = time.Minute

// Keeper holds the machine awake while it is told that a turn runs.
type Keeper struct {
	running atomic.Bool
	changed chan struct{}
}

// New holds nothing until Run is called.
func New() *Keeper { return &Keeper{changed: make(chan struct{}, 1)} }

// Set says whether any turn runs.
func (k *Keeper) Set(running bool) {
	k.running.Store(running)
	k.signal()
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
		if k.running.Load() == wantRunning {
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
