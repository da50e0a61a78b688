package rig

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/platformtest"
)

// Patience bounds a wait that should end at once. It measures nothing.
const Patience = 90 * time.Second

// parallelTests and virtualTests are sets of *testing.T.
var parallelTests, virtualTests sync.Map

// Run runs a test beside the others, in virtual time and on a network in memory. On the AWS side, both are real.
// The test can start no subtest and no program.
func Run(t *testing.T, test func(t *testing.T)) {
	parallel(t)
	if platformtest.OnAWS() {
		test(t)
		return
	}
	now := time.Now()
	synctest.Test(t, func(t *testing.T) {
		virtualTests.Store(t, nil)
		time.Sleep(time.Until(now))                 // the dates of files are real
		t.Cleanup(func() { time.Sleep(time.Hour) }) // no goroutine may be left waiting for a timer
		test(t)
	})
}

// RunCase is Run for a subtest.
func RunCase(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { Run(t, test) })
}

// RunOnBothProtocols is Run for each generation of T3.
func RunOnBothProtocols(t *testing.T, test func(t *testing.T, version int)) {
	OnBothProtocols(t, func(t *testing.T, version int) {
		Run(t, func(t *testing.T) { test(t, version) })
	})
}

func inVirtualTime(t *testing.T) bool {
	_, virtual := virtualTests.Load(t)
	return virtual
}

// parallel is t.Parallel for a test that may be so already.
func parallel(t *testing.T) {
	if _, already := parallelTests.LoadOrStore(t, nil); !already && !inVirtualTime(t) {
		t.Parallel()
	}
}

// Settle returns when every request, frame and queue message has had its effect, since virtual time moves only then.
// Each stand-in settles before it says what it has seen, so "it got nothing" cannot be said too early.
// Real time has no such proof: there, first await something that would come after the wrong thing.
func Settle(t *testing.T) {
	if inVirtualTime(t) {
		time.Sleep(time.Microsecond)
	}
}

func PollPause() time.Duration {
	if platformtest.OnAWS() {
		return 40 * time.Millisecond
	}
	return 5 * time.Millisecond
}

// Until polls for something that needs no time to pass.
func Until(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	ticker := time.NewTicker(PollPause())
	defer ticker.Stop()
	for ; !done(); <-ticker.C {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// PassTimeUntil moves the clock on in small steps, for something that a timer brings about.
func (w *World) PassTimeUntil(what string, done func() bool) {
	w.T.Helper()
	Until(w.T, what, func() bool {
		w.Clock.Advance(w.safeStep())
		Settle(w.T)
		return done()
	})
}

// safeStep is how far the clock can move now, without a lease lapsing while its renewal is under way.
func (w *World) safeStep() time.Duration {
	Settle(w.T)
	if inVirtualTime(w.T) || (platformtest.OnAWS() && w.awsCalls.pause()) {
		return 200 * time.Millisecond
	}
	return PollPause() // no faster than real time
}

// awsCalls counts the gateway's calls to moto, which is what is slow in real time.
type awsCalls struct{ begun, ended atomic.Int64 }

func (c *awsCalls) count(stack *middleware.Stack) error {
	if stack.ID() == "ReceiveMessage" {
		return nil // a long poll is always under way
	}
	type input = middleware.InitializeInput
	type output = middleware.InitializeOutput
	counter := func(ctx context.Context, in input, next middleware.InitializeHandler) (output, middleware.Metadata, error) {
		c.begun.Add(1)
		defer c.ended.Add(1)
		return next.HandleInitialize(ctx, in)
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("count", counter), middleware.Before)
}

// pause waits a moment, and reports whether no call was under way in it.
func (c *awsCalls) pause() bool {
	ended := c.ended.Load()
	time.Sleep(time.Millisecond)
	return c.begun.Load() == ended
}

// Background runs until stop is called, or the test ends.
func Background(t *testing.T, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
