package local

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"agentcontroller/connector/host/local/agent"
)

// longestRest bounds how late we are if the system says nothing of a change.
const longestRest = time.Minute

// watchHolds looks at the terminals every lookEvery. While none is open, it rests until an agent's folder changes.
func (h *Host) watchHolds() {
	var news *fsnotify.Watcher
	if h.MayRest {
		news, _ = fsnotify.NewWatcher() // past the system's limit on these, we never rest
	}
	var changes <-chan fsnotify.Event
	var losses <-chan error
	if news != nil {
		defer news.Close()
		changes = news.Events
		losses = news.Errors
	}
	next := h.Clock.NewTimer(lookEvery)
	defer next.Stop()
	for resting := false; ; {
		due := false
		select {
		case <-changes:
		case <-losses:
		case <-h.roused:
		case <-h.nudged:
			due = true
		case <-next.Chan():
			due = true
		case <-h.life.Done():
			return
		}
		if !due && !resting {
			continue
		}
		if resting = due && h.lookAndSettle(news); resting {
			next.Reset(longestRest)
		} else {
			next.Reset(lookEvery)
		}
	}
}

// lookAndSettle looks once, and reports whether the next look can wait for news.
func (h *Host) lookAndSettle(news *fsnotify.Watcher) bool {
	// It listens first, so that no change falls between the look and the rest.
	announced := news != nil && !slices.ContainsFunc(h.watchers(), func(w watcher) bool { return !isAnnounced(news, w) })
	return h.lookAtHolds() && announced
}

// isAnnounced reports whether we will hear of an agent's next hold.
func isAnnounced(news *fsnotify.Watcher, w watcher) bool {
	folder, changes := w.HoldsFolder()
	err := news.Add(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return !agent.Installed(w.Program())
	}
	return err == nil && changes
}
