package rig

import (
	"crypto/sha256"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// slowDown makes each frame take real time, and counts those during which the clock moved.
func slowDown(l *Laptop) (frames, overtaken *atomic.Int32) {
	frames, overtaken = new(atomic.Int32), new(atomic.Int32)
	ballast := make([]byte, 32<<20)
	l.Uplink.SetJudge(func(bool, string) Fate {
		began := l.Clock.Now()
		sha256.Sum256(ballast)
		if frames.Add(1); !l.Clock.Now().Equal(began) {
			overtaken.Add(1)
		}
		return Pass
	})
	return frames, overtaken
}

func TestAStandInWaitsForWhatIsOnItsWay(t *testing.T) {
	EmbeddedOnly(t)
	Run(t, func(t *testing.T) {
		l := NewWorld(t).AddLaptop(2)
		slowDown(l)
		l.Desk.With("Prefer", "respond-async").Submit(Prompt("hello"))
		assert.Equal(t, []string{"hello"}, l.Prompts())
	})
}

func TestTheClockStandsWhileAFrameIsOnItsWay(t *testing.T) {
	EmbeddedOnly(t)
	Run(t, func(t *testing.T) {
		l := NewWorld(t).AddLaptop(2)
		frames, overtaken := slowDown(l)
		began := l.Clock.Now()
		l.PassTimeUntil("two leases have passed", func() bool { return l.Clock.Since(began) > 3*time.Minute })
		assert.Positive(t, frames.Load())
		assert.Zero(t, overtaken.Load())
		assert.True(t, l.Live())
	})
}
