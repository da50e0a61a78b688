//go:build unix

package local_test

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/agent"
)

// watchedDriver counts the looks for its terminals, of which it has none.
type watchedDriver struct {
	echoDriver
	agent.Watcher
	folder    string
	announces atomic.Bool
	looks     atomic.Int32
}

func (*watchedDriver) ID() string                    { return "watched" }
func (*watchedDriver) Files() []agent.File           { return nil }
func (d *watchedDriver) HoldsFolder() (string, bool) { return d.folder, d.announces.Load() }

func (d *watchedDriver) Holds() []agent.Hold {
	d.looks.Add(1)
	return nil
}

func TestWithNoTerminalTheHostRestsUntilItsAgentsFolderChanges(t *testing.T) {
	watched := &watchedDriver{folder: t.TempDir()}
	r := newRig(t, watched)
	r.stop()
	r.config.MayRest = true
	r.open()
	// Each call lets at most 20 s pass, and the longest rest is a minute.
	looksSoon := func() bool {
		before := watched.looks.Load()
		for range 40 {
			r.clock.Advance(500 * time.Millisecond)
			time.Sleep(10 * time.Millisecond) // the system's word comes in real time
			if watched.looks.Load() > before {
				return true
			}
		}
		return false
	}
	for range 3 {
		require.True(t, looksSoon(), "an agent whose folder says nothing is looked at all the time")
	}

	watched.announces.Store(true)
	for looks := 0; looksSoon(); looks++ {
		require.Less(t, looks, 3, "it rests")
	}
	require.NoError(t, os.WriteFile(filepath.Join(watched.folder, "session"), nil, 0o600))
	require.True(t, looksSoon())
}
