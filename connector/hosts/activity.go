package hosts

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
)

const (
	maxDoingChars = 120
	// A step is still shown for stepLingers after its end. The next usually begins by then, which saves a record between the two.
	stepLingers = 10 * time.Second
)

// activity is what a running turn has last been seen to do. Only such turns have timers.
type activity struct {
	turnID string
	// waits is true while it needs a person.
	waits    bool
	lastSign time.Time
	silent   bool
	// silence runs unless it waits or is silent. A sign does not move it: when it fires, it is set again for what is left.
	silence clockwork.Timer
	doing   string
	// lingering runs from the end of the step in doing.
	lingering clockwork.Timer
}

func stop(timer *clockwork.Timer) {
	if *timer != nil {
		(*timer).Stop()
		*timer = nil
	}
}

// after sets one of an activity's timers. Its change runs with the set locked, unless the timer has been stopped.
func (m *member) after(timer *clockwork.Timer, wait time.Duration, change func()) {
	stop(timer)
	var own clockwork.Timer
	own = m.set.Clock.AfterFunc(wait, func() {
		m.set.mu.Lock()
		defer m.set.mu.Unlock()
		if *timer == own {
			*timer = nil
			change()
		}
	})
	*timer = own
}

// followActivity takes a thread's record, or its tombstone.
func (m *member) followActivity(key string, thread *protocol.Thread) {
	runs := thread != nil && thread.Runs()
	a := m.working[key]
	if a != nil && (!runs || a.turnID != thread.LatestTurn.TurnID) {
		m.endActivity(key)
		a = nil
	}
	if !runs {
		return
	}
	waits := thread.PendingApprovals+thread.PendingUserInput > 0
	if a == nil || a.waits != waits {
		if a == nil {
			a = &activity{turnID: thread.LatestTurn.TurnID}
			m.working[key] = a
		}
		a.waits = waits
		a.silent = false
		a.lastSign = m.set.Clock.Now()
		m.awaitSilence(key, a)
	}
	if thread.Doing != "" {
		a.doing = thread.Doing
		stop(&a.lingering)
	} else if a.doing != "" && a.lingering == nil {
		m.after(&a.lingering, stepLingers, func() {
			a.doing = ""
			m.showAgain(key)
		})
	}
}

func (m *member) endActivity(key string) {
	stop(&m.working[key].silence)
	stop(&m.working[key].lingering)
	delete(m.working, key)
}

func (m *member) awaitSilence(key string, a *activity) {
	switch left := protocol.SilentAfter - m.set.Clock.Since(a.lastSign); {
	case a.waits:
		stop(&a.silence)
	case left > 0:
		m.after(&a.silence, left, func() { m.awaitSilence(key, a) })
	case m.is(protocol.HealthReady): // of another host we hear nothing, and it lists its threads anew when it is back
		a.silent = true
		m.showAgain(key)
	}
}

// Stirred implements host.Sink.
func (m *member) Stirred(threadID string) {
	key := protocol.Key(threadID)
	m.set.mu.Lock()
	defer m.set.mu.Unlock()
	a := m.working[key]
	if a == nil {
		return
	}
	a.lastSign = m.set.Clock.Now()
	if a.silence == nil {
		m.awaitSilence(key, a)
	}
	if a.silent {
		a.silent = false
		m.showAgain(key)
	}
}

func (m *member) showAgain(key string) {
	m.set.Replica.Set(m.set.shown(m, m.records[protocol.KindThread][key]))
}

// show says on a thread what it does, or since when it has done nothing. Without an activity it says neither.
func (a *activity) show(thread *protocol.Thread, root string) {
	thread.Doing = ""
	thread.SilentSince = ""
	if a == nil {
		return
	}
	doing := a.doing
	if path, inFolder := strings.CutPrefix(doing, host.Editing+thread.Folder(root)+string(filepath.Separator)); inFolder {
		doing = host.Editing + path
	}
	thread.Doing, _ = clip.Line(doing, maxDoingChars)
	if a.silent {
		thread.SilentSince = a.lastSign.UTC().Format("2006-01-02T15:04:05.000Z")
	}
}
