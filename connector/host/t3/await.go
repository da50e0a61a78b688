package t3

import (
	"context"
	"errors"
	"time"

	"agentcontroller/connector/host"
)

// pollEvery paces the reading of a thread that the mirror cannot answer for.
const pollEvery = time.Second

// secondLookAfter outlasts the restart of an agent, during which protocol 1 shows it as stopped.
const secondLookAfter = 5 * time.Second

// Look reads a thread as it is now, which the mirror may not yet show.
func (s *Session) Look(ctx context.Context, threadID string) (View, error) {
	folded, err := s.peekQuickly(ctx, threadID)
	if err != nil {
		return View{}, err
	}
	if view := folded.view(); !view.gone {
		return view, nil
	}
	return View{}, host.ErrNoThread
}

// watch calls done, with the mirror locked, at each change of a thread until
// it returns true. It returns false for a thread that the mirror lacks, or cannot read.
func (s *Session) watch(ctx context.Context, threadID string, done func(detail, View) bool) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if err := s.Err(); err != nil {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.threads[threadID]
	if t == nil {
		return false, nil
	}
	t.waiters++
	s.adjustStream(t)
	defer func() {
		t.waiters--
		s.adjustStream(t)
	}()
	for s.threads[threadID] == t && !t.unreadable && t.extent.widest != nothing {
		if t.stream != nil && t.stream.detail != nil && done(t.stream.detail, t.view) {
			return true, nil
		}
		changed := t.changed
		s.mu.Unlock()
		err := await(ctx, s, changed)
		s.mu.Lock()
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func await[T any](ctx context.Context, s *Session, event <-chan T) error {
	select {
	case <-event:
		return nil
	case <-s.Done():
		return s.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AwaitIdle returns when a thread that was busy at this sequence may no longer be.
func (s *Session) AwaitIdle(ctx context.Context, threadID string, since int64) error {
	idle, err := s.watch(ctx, threadID, func(_ detail, view View) bool { return !view.Busy && view.Sequence > since })
	if idle || err != nil {
		return err
	}
	return await(ctx, s, s.socket.clock.After(pollEvery))
}

// turnStarts reports whether a prompt that seems to have ended with no turn gets one after all.
func (s *Session) turnStarts(ctx context.Context, threadID, messageID string) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.socket.clock.AfterFunc(secondLookAfter, cancel).Stop()
	started, _ := s.watch(ctx, threadID, func(folded detail, _ View) bool { return !folded.fate(messageID).tentative })
	return started
}

// AwaitTurn returns the fate of a prompt that T3 recorded at or before this sequence: its end, or one before that which is news.
func (s *Session) AwaitTurn(ctx context.Context, threadID, messageID string, sequence int64, news func(Fate) bool) (Fate, error) {
	tells := func(fate Fate) bool { return fate.Status != "" || (fate.Seen && news(fate)) }
	for {
		var fate Fate
		if _, err := s.watch(ctx, threadID, func(folded detail, view View) bool {
			fate = folded.fate(messageID)
			return tells(fate) || (!fate.Seen && view.Sequence >= sequence)
		}); err != nil || (tells(fate) && !fate.tentative) {
			return fate, err
		}
		if fate.tentative && s.turnStarts(ctx, threadID, messageID) {
			continue
		}
		// It is in doubt, or older than the recent turns, or its thread has left the shell.
		folded, err := s.seek(ctx, threadID, messageID)
		if errors.Is(err, host.ErrNoThread) {
			return found(host.ThreadGone()), nil
		}
		if err != nil {
			return Fate{}, err
		}
		fate = folded.fate(messageID)
		switch {
		case fate.Status != "":
			return fate, nil
		case folded.view().gone:
			return found(host.ThreadGone()), nil
		case !fate.Seen:
			return found(host.Untraceable("Its message is no longer in the thread.")), nil
		case news(fate):
			return fate, nil
		}
		if err := await(ctx, s, s.socket.clock.After(pollEvery)); err != nil {
			return Fate{}, err
		}
	}
}
