package local

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/shellrules"
)

// A message's start and end are shown at once. Its growth is shown every liveEvery, and changes to steps every stepsEvery.
const (
	liveEvery  = 50 * time.Millisecond
	stepsEvery = 300 * time.Millisecond
)

// maxLooksBack bounds what one page reads of a session's own file.
const maxLooksBack = 16

// readable stores all that a thread has, so that it can be read from there.
func (h *Host) readable(threadID string) error {
	t := h.thread(threadID)
	if t == nil {
		return host.ErrNoThread
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.visible() {
		return host.ErrNoThread
	}
	if len(t.unsaved.Entries) == 0 {
		return nil
	}
	return t.save()
}

// History implements host.Host.
func (h *Host) History(_ context.Context, threadID, cursor string, limit int) (protocol.History, error) {
	t := h.thread(threadID)
	if err := h.readable(threadID); err != nil {
		return protocol.History{}, err
	}
	var entries []protocol.Entry
	for looks, more := 0, true; more; looks++ {
		var enough bool
		var err error
		entries, enough, err = h.entriesFor(threadID, cursor, limit)
		if more = err == nil && !enough && looks < maxLooksBack; more {
			more, err = t.readEarlier()
		}
		if err != nil {
			return protocol.History{}, err
		}
	}
	page, found := host.PageOf(host.Split(entries), cursor, limit)
	if !found {
		return page, host.ErrBadCursor
	}
	return page, nil
}

// Newest implements host.Host.
func (h *Host) Newest(ctx context.Context, threadID string, limit int) (protocol.History, error) {
	return h.History(ctx, threadID, "", limit)
}

// entriesFor reads enough to fill a page, and to know that more come before it, or else all that is stored.
func (h *Host) entriesFor(threadID, cursor string, limit int) (entries []protocol.Entry, enough bool, err error) {
	size := 0
	key, _, _ := strings.Cut(cursor, ".")
	err = h.store.EntriesBefore(threadID, key, func(e protocol.Entry) bool {
		enough = len(entries) > limit || size > protocol.MaxPageBytes
		entries = append(entries, e)
		if len(entries) > 1 {
			size += len(e.Text)
		}
		return !enough
	})
	slices.Reverse(entries)
	return entries, enough, err
}

// Output implements host.Host.
func (h *Host) Output(_ context.Context, threadID, stepID, cursor string) (protocol.Output, error) {
	if err := h.readable(threadID); err != nil {
		return protocol.Output{}, err
	}
	step, err := h.store.Entry(threadID, stepID)
	if err != nil {
		return protocol.Output{}, err
	}
	if step == nil || step.Status == "" {
		return protocol.Output{}, host.ErrNoStep
	}
	page, err := host.TextPage(step.WholeOutput(), cursor)
	page.Secret = shellrules.ShowsSecret(step.Entry)
	return page, err
}

// Diff implements host.Host.
func (h *Host) Diff(_ context.Context, threadID, _, _ string, _ bool) (protocol.Diff, error) {
	if err := h.readable(threadID); err != nil {
		return protocol.Diff{}, err
	}
	return protocol.Diff{}, fmt.Errorf("%w. This agent's changes are in the steps that made them", host.ErrNoDiff)
}

// Stream implements host.Host.
func (h *Host) Stream(ctx context.Context, threadID string, show func(protocol.Live)) {
	t := h.awaitThread(ctx, threadID)
	var shown, latest protocol.Live
	look := func() bool {
		latest = t.live()
		return latest != shown && latest.ThreadID != ""
	}
	atEdge := func() bool {
		return look() && (latest.MessageID != shown.MessageID || latest.Streaming != shown.Streaming)
	}
	for sequence := int64(0); t != nil && t.await(ctx, look) == nil && latest != shown; {
		pause := liveEvery
		if latest.Steps != shown.Steps && !latest.Streaming {
			pause = stepsEvery
		}
		// By the clock, so that it also rises from one watch or connector to the next.
		shown = latest
		sequence = max(sequence+1, h.Clock.Now().UnixMicro())
		latest.Sequence = sequence
		show(latest)
		t.awaitFor(ctx, pause, atEdge)
		latest = shown
	}
}

// awaitThread returns nil if ctx ends first. A thread may be watched before it is made.
func (h *Host) awaitThread(ctx context.Context, threadID string) *thread {
	for {
		h.mu.Lock()
		t := h.threads[threadID]
		grown := h.grown
		h.mu.Unlock()
		if t != nil || ctx.Err() != nil {
			return t
		}
		_ = host.Closing(grown)(ctx)
	}
}

func (t *thread) live() (live protocol.Live) {
	if !t.visible() {
		return live
	}
	if e := t.newest; e != nil {
		live = host.LiveText(t.ID, e.ID, e.WholeText(), e.Streaming)
	}
	if t.stepChanges > 0 {
		live.ThreadID = t.ID
		live.Steps = fmt.Sprint(t.stepChanges)
	}
	return live
}
