// Package memory fits the Go runtime to a gateway, which is mostly idle and small, and now and then busy.
package memory

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	lookEvery = time.Second
	// headroom is the garbage that a small heap may gather. By default one of 4 MiB is collected every 30 prompts.
	headroom = 32 << 20
	// mostPercent bounds the overshoot of a heap that grows between two looks.
	mostPercent = 400
	// A heap of largeBytes is collected more often than by default.
	largeBytes, leastPercent = 96 << 20, 50
	// A process is idle when it allocates less than idleBytes between two looks.
	idleBytes      = 256 << 10
	worthReturning = 2 << 20
)

// Manage collects a small heap less often and a large one more, unless GOGC is set, and returns free memory to the system when work stops.
func Manage(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var atLastLook, atLastReturn, percent uint64
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		metrics.Read(samples)
		allocated := samples[0].Value.Uint64()
		live := samples[1].Value.Uint64() + samples[2].Value.Uint64()
		if wanted := percentFor(live); wanted != percent && os.Getenv("GOGC") == "" {
			percent = wanted
			debug.SetGCPercent(int(percent))
		}
		if allocated-atLastLook < idleBytes && allocated-atLastReturn > worthReturning {
			debug.FreeOSMemory()
			atLastReturn = allocated
		}
		atLastLook = allocated
	}
}

func percentFor(live uint64) uint64 {
	if live >= largeBytes {
		return leastPercent
	}
	return min(max(headroom/max(live, 1), 1)*100, mostPercent)
}
