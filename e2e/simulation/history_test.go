// Package simulation runs the real handlers, workers and connector through seeded histories of faults, in virtual time.
// docs/contributing.md says what it checks.
package simulation

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

const (
	// stormLasts is how long faults strike. Work begins in its first part.
	stormLasts, workBegins = 4 * time.Minute, 150 * time.Second
	// calmLasts outlasts a frozen function, a late message and a queue's visibility. What has not ended by then gets calms in all.
	calmLasts, calms = 5 * time.Minute, 3
	// A webhook that has failed four times is tried again after half an hour, so it alone gets webhookCalms.
	webhookCalms = 8
)

// history is one seed's world: a gateway, and two accounts with a laptop each.
type history struct {
	t       *testing.T
	seed    uint64
	without guard
	dir     string
	life    context.Context
	running sync.WaitGroup

	// weather multiplies each fault's odds. Histories that lack some faults reach further with the others.
	weather        map[string]float64
	stormy         atomic.Bool
	throttledUntil atomic.Int64

	table      *memoryTable
	blobs      *faultyBlobs
	internet   internet
	instances  []*instance
	uplinks    sync.Map
	accounts   []*account
	releaseID  string
	stormEnded time.Time

	mu     sync.Mutex
	rolled map[string]uint64
	record
}

// record is what a history leaves.
type record struct {
	// seen counts faults, and kinds of work by how they ended.
	seen       map[string]int
	violations []violation
	// struck lists each fault with its time and place.
	struck []string
	lines  []func() string
}

// story has each request, frame, fault and log line.
func (r record) story() string {
	var text strings.Builder
	for _, line := range r.lines {
		text.WriteString(line())
	}
	return text.String()
}

// play runs one history. It replaces the process's randomness and HTTP transport, so tests that call it are not parallel.
func play(t *testing.T, seed uint64, without guard) record {
	h := newHistory(t, seed, without)
	synctest.Test(t, func(t *testing.T) {
		defer h.begin(t)()
		h.stormy.Store(true)
		h.running.Go(h.troubleCloud)
		for _, a := range h.accounts {
			h.running.Go(a.laptop.trouble)
			a.work()
		}
		time.Sleep(stormLasts)
		h.stormy.Store(false)
		h.stormEnded = time.Now()
		h.after(calmLasts/2, h.endSchedules)
		var found *findings
		for calm := 0; found == nil || found.worthWaiting(calm); calm++ {
			time.Sleep(calmLasts)
			found = h.check()
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.violations = append(h.violations, found.violations...)
		for _, what := range found.seen {
			h.seen[what]++
		}
	})
	return h.record
}

func newHistory(t *testing.T, seed uint64, without guard) *history {
	dir, err := os.MkdirTemp("/dev/shm", "sim") // syncing costs nothing there
	if err != nil {
		dir, err = os.MkdirTemp("", "sim")
	}
	require.NoError(t, err)
	dir, err = filepath.EvalSymlinks(dir) // as a shared folder must be
	require.NoError(t, err)
	h := &history{
		seed: seed, without: without, dir: dir, weather: map[string]float64{}, blobs: new(faultyBlobs), internet: internet{},
		rolled: map[string]uint64{}, record: record{seen: map[string]int{}},
	}
	network, random := http.DefaultTransport, rand.Reader
	t.Cleanup(func() {
		http.DefaultTransport, rand.Reader = network, random
		uuid.SetRand(random)
		require.NoError(t, os.RemoveAll(dir))
	})
	h.hideUsersAgents(t)
	http.DefaultTransport = h.internet
	rand.Reader, lastV7time = &entropy{seed: seed}, 0
	uuid.SetRand(rand.Reader)
	for _, f := range faults {
		h.weather[f.name] = pick(h.dice("weather of "+f.name), 0, .5, 1, 2)
	}
	for _, f := range without.worse {
		h.weather[f.name] = 5
	}
	return h
}

// begin sets the world up with no faults, inside a bubble.
func (h *history) begin(t *testing.T) (end func()) {
	life, cancel := context.WithCancel(context.Background())
	h.t, h.life, h.table = t, life, newMemoryTable()
	end = func() {
		cancel()
		h.running.Wait()
		time.Sleep(time.Hour) // a bubble must be left with no goroutine that waits for a timer
	}
	t.Cleanup(end)
	h.internet[bucketHost] = roundTripper(func(r *http.Request) (*http.Response, error) {
		if h.dice("bucket").strikes(blobCalls.before) {
			return nil, errNetwork
		}
		return serve(h.blobs, r), nil
	})
	h.internet[speechHost] = outside(http.HandlerFunc(transcribeMarker))
	for range 3 {
		h.addInstance()
	}
	alice, bruno := h.addAccount("alice", 1), h.addAccount("bruno", 2)
	alice.other, bruno.other = bruno, alice
	alice.setUp()
	bruno.setUp()
	h.running.Go(h.tickEachMinute)
	return end
}

// sleep reports whether the history goes on.
func (h *history) sleep(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-h.life.Done():
	}
	return h.life.Err() == nil
}

func (h *history) after(d time.Duration, then func()) {
	h.running.Go(func() {
		if h.sleep(d) {
			then()
		}
	})
}

func (h *history) strike(name string, f fault) {
	h.trace("fault", "%s: %s", name, f.name)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seen[f.name]++
	h.struck = append(h.struck, time.Now().Format("04:05 ")+name+": "+f.name)
}

func (h *history) violate(broken invariant, format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.violations = append(h.violations, violation{broken, fmt.Sprintf(format, args...)})
}

func (h *history) trace(kind, format string, args ...any) {
	at := time.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, func() string {
		return fmt.Sprintf("%s %-7s %.700s\n", at.Format("04:05.000"), kind, fmt.Sprintf(format, args...))
	})
}

// log also finds panics, which a handler turns into an error like any other.
func (h *history) log(part string) *slog.Logger {
	level := map[bool]slog.Level{true: slog.LevelDebug, false: slog.LevelError}[*tracing]
	return slog.New(slog.NewTextHandler(logWriter{h}, &slog.HandlerOptions{Level: level})).With("part", part)
}

type logWriter struct{ *history }

func (w logWriter) Write(line []byte) (int, error) {
	_, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	if w.trace("log", "%s", text); strings.Contains(text, "panic") {
		w.violate(trueEnd, "%s", text)
	}
	return len(line), nil
}
