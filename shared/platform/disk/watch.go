package disk

import (
	"sync"
	"time"
)

const probeEvery = time.Second

// Watch knows whether a folder's disk is full: from a write that failed, until there is room again.
// A nil Watch is never full. It reads the real time, as the disk does.
type Watch struct {
	folder string

	mu       sync.Mutex
	full     bool
	probedAt time.Time
	told     map[string]bool
}

// NewWatch watches a folder that the process may write to.
func NewWatch(folder string) *Watch { return &Watch{folder: folder} }

// Note takes in the result of a write, and reports whether it failed for want of space.
func (w *Watch) Note(err error) bool {
	if w == nil || !Full(err) {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.full {
		w.full = true
		w.told = map[string]bool{}
	}
	w.probedAt = time.Now()
	return true
}

// Full reports whether the disk is still full.
func (w *Watch) Full() bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.full && time.Since(w.probedAt) >= probeEvery {
		w.full = Full(CheckRoom(w.folder))
		w.probedAt = time.Now()
	}
	return w.full
}

// FullWithin reports whether the disk is full, or has had room for less than a while.
func (w *Watch) FullWithin(while time.Duration) bool {
	if w == nil {
		return false
	}
	if w.Full() {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.probedAt) < while
}

// FirstNews is true once for each account, each time the disk fills.
func (w *Watch) FirstNews(userID string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	told := w.told[userID]
	w.told[userID] = true
	return !told
}
