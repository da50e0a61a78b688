package local

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
)

// How the sessions that users run in their own terminals become threads.

const (
	// Only a live process writes to a session's file, so this looks at those alone. The past ones are listed every scanEvery.
	lookEvery = 500 * time.Millisecond
	scanEvery = time.Hour
	// Of each agent's past sessions, the newest maxRecent that have changed within recentFor are shown.
	maxRecent = 50
	recentFor = 30 * 24 * time.Hour
	// freshFor is how long the end of a turn is news, in a session that we had not seen.
	freshFor   = time.Minute
	titleChars = 80
)

// watcher is a driver that follows terminals.
type watcher interface {
	agent.Driver
	agent.Watcher
}

type sessionKey struct{ agent, id string }

// watching is the host's part in that. The host's lock guards its maps.
type watching struct {
	bySession map[sessionKey]*thread
	// followed holds the threads that must be looked at even if nothing holds their session.
	followed map[*thread]bool
	// passedOver holds the live sessions that are not for us, until what is shared changes.
	passedOver map[sessionKey]bool
	keyboards  []*Keyboard

	startWatching sync.Once
	// nudged asks for a look now, and roused for one within lookEvery.
	nudged, roused, rescans chan struct{}
}

func newWatching() watching {
	return watching{
		bySession: map[sessionKey]*thread{}, followed: map[*thread]bool{}, passedOver: map[sessionKey]bool{},
		nudged: make(chan struct{}, 1), roused: make(chan struct{}, 1), rescans: make(chan struct{}, 1),
	}
}

// watchers is empty while nothing is shared.
func (h *Host) watchers() (watchers []watcher) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, driver := range h.agents.Drivers() {
		if w, watches := driver.(watcher); watches && len(h.settings.Projects) > 0 {
			watchers = append(watchers, w)
		}
	}
	return watchers
}

// watchAnew is for a change in what is shared.
func (h *Host) watchAnew() {
	if len(h.watchers()) == 0 {
		return
	}
	h.startWatching.Do(func() {
		h.working.Go(h.watchHolds)
		h.working.Go(h.keepScanning)
	})
	h.mu.Lock()
	clear(h.passedOver)
	h.mu.Unlock()
	ring(h.rescans)
	h.Nudge()
}

// Nudge has the terminals looked at now.
func (h *Host) Nudge() { ring(h.nudged) }

func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

func (h *Host) keepScanning() {
	ticker := h.Clock.NewTicker(scanEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.Chan():
		case <-h.rescans:
		case <-h.life.Done():
			return
		}
		h.scan()
	}
}

// lookAtHolds reports whether there is nothing to follow, and no session that may yet become a thread.
func (h *Host) lookAtHolds() (settled bool) {
	settled = true
	h.mu.Lock()
	due := maps.Clone(h.followed)
	h.mu.Unlock()
	holds := map[string][]agent.Hold{}
	live := map[sessionKey]bool{}
	for _, w := range h.watchers() {
		holds[w.ID()] = w.Holds()
		for _, hold := range holds[w.ID()] {
			live[sessionKey{w.ID(), hold.SessionID}] = true
			if t := h.threadOfHold(w, hold); t != nil {
				due[t] = true
			} else if (hold.InTerminal && !h.isOutside(hold.Folder)) || hold.PID == 0 {
				settled = false
			}
		}
	}
	for t := range due {
		t.lock()
		t.observe(holds[t.Agent])
		t.unlock()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.passedOver, func(key sessionKey, _ bool) bool { return !live[key] })
	return settled && len(h.followed) == 0
}

// threadOfHold makes the thread if it is new. It returns nil for a session that is not for us, or has no prompt yet.
func (h *Host) threadOfHold(w watcher, hold agent.Hold) *thread {
	key := sessionKey{w.ID(), hold.SessionID}
	h.mu.Lock()
	t := h.bySession[key]
	passedOver := h.passedOver[key]
	h.mu.Unlock()
	// A process that is known, and is no terminal, may be ours, on a session that it has yet to name.
	if t != nil || (!hold.InTerminal && (passedOver || hold.PID != 0)) {
		return t
	}
	if h.isOutside(hold.Folder) {
		return nil
	}
	path := w.File(hold.SessionID)
	origin := w.Origin(path)
	origin.InTerminal = origin.InTerminal || hold.InTerminal
	if origin.Prompt == "" && (origin.InTerminal || origin.Folder == "") { // too early to tell
		return nil
	}
	// A session can be resumed from anywhere. One that began outside the shared folders stays there, with its history.
	if _, shared := h.locate(origin.Folder); shared {
		origin.Folder = cmp.Or(hold.Folder, origin.Folder)
	}
	if t = h.adopt(key, path, origin); t == nil {
		h.mu.Lock()
		h.passedOver[key] = true
		h.mu.Unlock()
	}
	return t
}

// scan takes up the recent sessions, and lets go of the older ones that nobody has used through us.
func (h *Host) scan() {
	for _, w := range h.watchers() {
		began := h.Clock.Now()
		files := w.Files()
		slices.SortFunc(files, func(a, b agent.File) int { return b.ChangedAt.Compare(a.ChangedAt) })
		recent := map[*thread]bool{}
		for _, file := range files {
			key := sessionKey{w.ID(), file.SessionID}
			h.mu.Lock()
			t := h.bySession[key]
			h.mu.Unlock()
			isRecent := len(recent) < maxRecent && began.Sub(file.ChangedAt) < recentFor
			switch {
			case h.life.Err() != nil:
				return
			case t != nil:
				t.revisit(file)
			case isRecent:
				t = h.adopt(key, file.Path, w.Origin(file.Path))
			}
			if t != nil && isRecent {
				recent[t] = true
			}
		}
		for _, t := range h.allThreads() {
			if !recent[t] {
				t.dropIfUnused(w.ID(), began)
			}
		}
	}
}

// adopt returns nil for a session that a program began, or that is outside the shared folders.
func (h *Host) adopt(key sessionKey, path string, origin agent.Origin) *thread {
	if !origin.InTerminal || origin.Prompt == "" {
		return nil
	}
	place, shared := h.locate(origin.Folder)
	info, err := os.Stat(path)
	if !shared || err != nil {
		return nil
	}
	start := max(info.Size()-tailBytes, 0)
	t := newThread(h, state{
		ID: "thread_" + protocol.Key(key.agent, key.id), Title: titleOf(origin.Prompt), Agent: key.agent, SessionID: key.id,
		Folder: place.Project, Worktree: place.Worktree, Workplace: place.Folder,
		Settings: agent.Settings{RuntimeMode: protocol.ModeApprovalRequired, InteractionMode: protocol.InteractionDefault, Model: origin.Model},
		File:     &bookmark{Path: path, Start: start, Offset: start, FirstPlace: placesBefore, Adopted: true}, Entries: placesBefore,
		CreatedAt: origin.StartedAt, UpdatedAt: origin.StartedAt,
	})
	t.lock()
	defer t.unlock()
	if known := h.list(t); known != t {
		t.gone = true
		return known
	}
	t.dirty = true
	t.stale = true
	t.look()
	t.saveOrWarn()
	return t
}

// revisit takes the lock, and reads what a terminal has added while nobody watched.
func (t *thread) revisit(file agent.File) {
	t.lock()
	defer t.unlock()
	if t.File == nil && t.Run == nil && file.ChangedAt.After(t.OwnUntil) {
		t.File = &bookmark{Path: file.Path, Since: t.CreatedAt}
	}
	if t.File != nil {
		t.look()
	}
}

// dropIfUnused takes the lock. The thread comes back if its session is opened again.
func (t *thread) dropIfUnused(agentID string, scanBegan time.Time) {
	t.lock()
	defer t.unlock()
	if t.gone || t.Agent != agentID || t.File == nil || !t.File.Adopted || t.hold != nil || t.busy() || t.UpdatedAt.After(scanBegan) {
		return
	}
	if err := t.erase(); err != nil {
		t.host.Log.Warn("Cannot drop an old session's thread.", "thread", t.ID, "error", err)
		return
	}
	t.host.show(t.ID, t.Folder, nil, nil)
}

// register tells the host what it must know to look at this thread's terminal.
func (t *thread) register() {
	follow := t.hold != nil || t.now.Before(t.reservedUntil) || (t.Run == nil && t.File != nil && !t.idle() && t.host.shares(t.Folder))
	if follow == t.followed && t.SessionID == t.registeredAs {
		return
	}
	t.followed = follow
	t.registeredAs = t.SessionID
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bySession[sessionKey{t.Agent, t.SessionID}] = t
	if follow {
		h.followed[t] = true
		ring(h.roused)
	} else {
		delete(h.followed, t)
	}
}

// erase deletes our own copy of the thread.
func (t *thread) erase() error {
	h := t.host
	if err := h.store.Delete(t.ID); err != nil {
		return err
	}
	t.gone = true
	t.announce()
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.threads, t.ID)
	delete(h.followed, t)
	maps.DeleteFunc(h.bySession, func(_ sessionKey, known *thread) bool { return known == t })
	return nil
}

// blank deletes all that we hold of a thread but its place in the session's file, so that only new words bring it back.
func (t *thread) blank() error {
	t.File.Start = 0
	t.File.Adopted = true
	t.Title = ""
	t.Turn = nil
	t.Reply = nil
	t.Unfinished = nil
	t.Subtasks = nil
	t.Ledger.Used = protocol.Usage{}
	t.newest = nil
	return t.host.store.Replace(t.ID, t.state)
}

func titleOf(prompt string) string {
	title, _ := clip.Line(strings.Join(strings.Fields(host.Start(prompt, host.MaxNameBytes)), " "), titleChars)
	return strings.Clone(title)
}
