package simulation

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"agentcontroller/connector"
	"agentcontroller/shared/protocol"
)

// How a connector ends, and how its disk fills, also between two of its steps.

// catchUpWithin is how often the connector looks whether a full disk has room again.
const catchUpWithin = 5 * time.Second

// crashes is a laptop's part in that.
type crashes struct {
	// dying is true from a kill until the connector's goroutines have gone. Nothing that they do meanwhile has any effect.
	dying     atomic.Bool
	fullUntil atomic.Int64
	// lostWrites counts the connectors that have ended on a full disk, or before they had caught up after one.
	lostWrites atomic.Int64
	// fuse counts the connector's steps until blast.
	fuse            atomic.Int64
	blast, stepping atomic.Pointer[func()]

	powerSwitch sync.Mutex
	// endConnector is nil unless one runs, and thaw unless its files take no writes.
	endConnector context.CancelFunc
	thaw         func()
}

// steppingClock is the connector's, which looks at the time between most of its writes.
type steppingClock struct {
	*skewedClock
	step func()
}

func (c steppingClock) Now() time.Time {
	c.step()
	return c.skewedClock.Now()
}

// steppingLog is the connector's too, which logs an outcome between storing and reporting it.
type steppingLog struct {
	slog.Handler
	step func()
}

func (s steppingLog) Enabled(ctx context.Context, level slog.Level) bool {
	s.step()
	return s.Handler.Enabled(ctx, level)
}

// steppingContext is the connector's too. Each run of git begins by asking for its deadline.
type steppingContext struct {
	context.Context
	step func()
}

func (s steppingContext) Deadline() (time.Time, bool) {
	s.step()
	return s.Context.Deadline()
}

// atEachStep is for a scene.
func (l *laptop) atEachStep(do func()) { l.stepping.Store(&do) }

func (l *laptop) step() {
	if do := l.stepping.Load(); do != nil {
		(*do)()
	}
	if l.fuse.Add(-1) == 0 && l.stormy.Load() {
		(*l.blast.Load())()
	}
}

// afterSteps runs blast in the connector's own goroutine.
func (l *laptop) afterSteps(steps int, blast func()) {
	l.blast.Store(&blast)
	l.fuse.Store(int64(steps))
}

// lightFuse is for a laptop that has just been given something to do. Few histories have the methods that get a larger share.
func (l *laptop) lightFuse(method string) {
	share := cmp.Or(map[string]float64{protocol.MethodGit: 12, protocol.MethodRestore: 12, protocol.MethodJob: 4}[method], 1)
	d := l.dice(l.name + "'s fuse")
	steps := 1 + int(d.fraction()*pick(d, 10., 40.))
	if d.strikesAt(killedMidway, share) {
		l.afterSteps(steps, l.killConnector)
	} else if d.strikesAt(fullMidway, share) {
		l.afterSteps(steps, func() { l.fillDisk(d.between(0, pick(d, time.Second, time.Minute))) })
	}
}

// keepConnectorRunning is the machine's service manager.
func (l *laptop) keepConnectorRunning() {
	for d := l.dice(l.name + "'s service"); l.life.Err() == nil; {
		l.runConnector()
		if l.without.gitPlan {
			_ = os.RemoveAll(filepath.Join(string(l.options.Folder), "git-commands")) // if it stays, the guard's test fails
		}
		if l.without.begun {
			l.forgetEntries()
		}
		if d.strikes(journalLost) {
			l.loseJournal()
		}
		l.sleep(d.between(0, pick(d, time.Second, time.Minute)))
		l.sleep(time.Until(time.Unix(0, l.fullUntil.Load()))) // on a full disk it could not open its files
	}
}

func (l *laptop) runConnector() {
	ctx, cancel := context.WithCancel(steppingContext{l.life, l.step})
	defer cancel()
	// It opens its files before any time passes. A fault strikes only after that.
	defer time.AfterFunc(time.Nanosecond, func() {
		l.powerSwitch.Lock()
		defer l.powerSwitch.Unlock()
		l.endConnector = cancel
	}).Stop()
	if err := connector.Run(ctx, l.options); ctx.Err() == nil {
		l.violate(trueEnd, "the connector on %s's laptop gave up: %v", l.name, err)
	}
	l.powerSwitch.Lock()
	defer l.powerSwitch.Unlock()
	if l.endConnector = nil; time.Now().Add(-catchUpWithin).UnixNano() < l.fullUntil.Load() {
		l.lostWrites.Add(1)
	}
	l.thawFiles()
	l.dying.Store(false)
}

// stopConnector lets it tidy up, as an update does.
func (l *laptop) stopConnector() {
	l.powerSwitch.Lock()
	defer l.powerSwitch.Unlock()
	if l.endConnector != nil {
		l.endConnector()
		l.endConnector = nil
	}
}

// killConnector leaves its files as they are at this moment. It does not wait.
func (l *laptop) killConnector() {
	l.powerSwitch.Lock()
	defer l.powerSwitch.Unlock()
	if l.endConnector != nil {
		l.trace("fault", "%s's connector dies", l.name)
		l.dying.Store(true)
		l.freezeFiles()
		l.endConnector()
		l.endConnector = nil
	}
}

func (l *laptop) loseJournal() {
	if err := os.Remove(filepath.Join(string(l.options.Folder), "journal.db")); err != nil {
		l.t.Error(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lostJournal = true
}

func (l *laptop) diskFull() bool { return time.Now().UnixNano() < l.fullUntil.Load() }

// fillDisk has the connector's databases and the keepers' records take no write for a while.
func (l *laptop) fillDisk(lasts time.Duration) {
	l.powerSwitch.Lock()
	defer l.powerSwitch.Unlock()
	if l.endConnector == nil || l.diskFull() {
		return
	}
	l.trace("fault", "%s's disk is full for %s", l.name, lasts)
	l.fullUntil.Store(time.Now().Add(lasts).UnixNano())
	l.freezeFiles()
	l.after(lasts, func() {
		l.powerSwitch.Lock()
		defer l.powerSwitch.Unlock()
		if l.endConnector != nil { // or else they are being closed
			l.thawFiles()
		}
	})
}

func (l *laptop) freezeFiles() {
	if l.thaw != nil {
		return
	}
	var paths []string
	for _, name := range []string{"journal.db", "threads/threads.db", "thread-notes.db", "trust.db"} {
		paths = append(paths, filepath.Join(string(l.options.Folder), name))
	}
	var err error
	if l.thaw, err = refuseWrites(paths); err != nil {
		l.t.Error(err)
	}
}

func (l *laptop) thawFiles() {
	if l.thaw != nil {
		l.thaw()
		l.thaw = nil
	}
}
