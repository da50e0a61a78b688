// Package memory fits the Go runtime to a gateway, which is mostly idle and small, and now and then busy.
package memory

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	lookEvery = time.Second
	// Waking is most of what an idle process does, so it is looked at after restFor, or at its next collection.
	restFor = 5 * time.Second
	// headroom is the garbage that a small heap may gather. By default one of 4 MiB is collected every 30 prompts.
	headroom = 32 << 20
	// Only a process that allocates busyBytes between two looks gets that, until it is idle again.
	busyBytes = 8 << 20
	// mostPercent bounds the overshoot of a heap that grows between two looks.
	mostPercent = 400
	// A heap of largeBytes is collected more often than by default.
	largeBytes, leastPercent = 96 << 20, 50
	// A process is idle when it allocates less than idleBytes between two looks.
	idleBytes      = 256 << 10
	worthReturning = 2 << 20
)

// Manage collects a small, busy heap less often and a large one more, unless GOGC is set, and returns free memory to the system when work stops.
func Manage(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	next := time.NewTimer(lookEvery)
	defer next.Stop()
	var collected <-chan struct{}
	busy := false
	var atLastLook, atLastReturn, percent uint64
	for {
		select {
		case <-next.C:
		case <-collected:
		case <-ctx.Done():
			return
		}
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		live := samples[1].Value.Uint64() + samples[2].Value.Uint64()
		idle := allocated-atLastLook < idleBytes
		busy = !idle && (busy || allocated-atLastLook > busyBytes)
		atLastLook = allocated
		if wanted := percentFor(live, busy); wanted != percent && os.Getenv("GOGC") == "" {
			percent = wanted
			debug.SetGCPercent(int(percent))
		}
		if !idle {
			collected = nil
			next.Reset(lookEvery)
			continue
		}
		if allocated-atLastReturn > worthReturning {
			debug.FreeOSMemory()
			atLastReturn = allocated
		}
		collected = nextCollection()
		next.Reset(restFor)
	}
}

// nextCollection closes when the collector has run.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	runtime.AddCleanup(new(*int), func(done chan struct{}) { close(done) }, done)
	return done
}

func percentFor(live uint64, busy bool) uint64 {
	if live >= largeBytes {
		return leastPercent
	}
	if !busy {
		return 100
	}
	return min(max(headroom/max(live, 1), 1)*100, mostPercent)
}
