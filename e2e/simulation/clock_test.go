package simulation

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
)

// skewedClock is a machine's, which is off by as much as it is set to be.
type skewedClock struct {
	clockwork.Clock
	lead atomic.Int64
}

func newClock() *skewedClock { return &skewedClock{Clock: clockwork.NewRealClock()} }

// Now has a monotonic reading that setting the clock does not move, as a real one has. Virtual time lacks it, and package time cannot add one.
func (c *skewedClock) Now() time.Time {
	const hasMonotonic, from1885To1970 = 1 << 63, 2682288000
	wall := time.Now().Add(time.Duration(c.lead.Load()))
	return *(*time.Time)(unsafe.Pointer(&struct {
		wall      uint64
		monotonic int64
		zone      *time.Location
	}{hasMonotonic | uint64(wall.Unix()+from1885To1970)<<30 | uint64(wall.Nanosecond()), time.Now().UnixNano(), time.Local}))
}

func (c *skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c *skewedClock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// After fires a wait with jitter at the end of its range, since no seed controls that jitter.
func (c *skewedClock) After(wait time.Duration) <-chan time.Time {
	if wait%time.Millisecond == 0 {
		return time.After(wait)
	}
	rounded := 200 * time.Millisecond
	for rounded < min(wait, 15*time.Second) {
		rounded *= 2
	}
	return time.After(rounded)
}

func TestSettingAClockMovesOnlyItsWallTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := newClock()
		before := clock.Now()
		clock.lead.Store(int64(time.Hour))
		time.Sleep(time.Second)
		assert.Equal(t, time.Second, clock.Since(before))
		assert.Equal(t, time.Hour, time.Until(clock.Now().Round(0)))
	})
}
