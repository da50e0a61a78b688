package t3

import (
	"context"
	"errors"
	"time"

	"agentcontroller/connector/host/t3/dialect"

	"agentcontroller/connector/host"
)

// pollEvery paces the reading of a thread that the mirror cannot answer for.
const pollEvery = time.Second

// secondLookAfter outlasts the restart of an agent, during which protocol 1 shows it as stopped.
const secondLookAfter = 5 * time.Second

// Look reads a thread as it is now, which the mirror may not yet show.
func (s *Session) Look(ctx context.Context, threadID string) (dialect.View, error) {
	folded, err := s.peekQuickly(ctx, threadID)
	if err != nil {
		return dialect.View{}, err
	}
	if view := folded.View(); !view.Gone {
		return view, nil
	}
	return dialect.View{}, host.ErrNoThread
}

// watch calls done, with the mirror locked, at each change of a thread until
// it returns true. It returns false for a thread that the mirror lacks, or cannot read.
func (s *Session) watch(ctx context.Context, threadID string, done func(dialect.Detail, dialect.View) bool) (bool, error) {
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
	for s.threads[threadID] == t && !t.unreadable && t.extent.widest != dialect.Nothing {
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
	idle, err := s.watch(ctx, threadID, func(_ dialect.Detail, view dialect.View) bool { return !view.Busy && view.Sequence > since })
	if idle || err != nil {
		return err
	}
	return await(ctx, s, s.clock.After(pollEvery))
}

// turnStarts reports whether a prompt that seems to have ended with no turn gets one after all.
func (s *Session) turnStarts(ctx context.Context, threadID, messageID string) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.clock.AfterFunc(secondLookAfter, cancel).Stop()
	started, _ := s.watch(ctx, threadID, func(folded dialect.Detail, _ dialect.View) bool { return !folded.Fate(messageID).Tentative })
	return started
}

// AwaitTurn returns the fate of a prompt that T3 recorded at or before this sequence: its end, or one before that which is news.
func (s *Session) AwaitTurn(ctx context.Context, threadID, messageID string, sequence int64, news func(dialect.Fate) bool) (dialect.Fate, error) {
	tells := func(fate dialect.Fate) bool { return fate.Status != "" || (fate.Seen && news(fate)) }
	for {
		var fate dialect.Fate
		if _, err := s.watch(ctx, threadID, func(folded dialect.Detail, view dialect.View) bool {
			fate = folded.Fate(messageID)
			return tells(fate) || (!fate.Seen && view.Sequence >= sequence)
		}); err != nil || (tells(fate) && !fate.Tentative) {
			return fate, err
		}
		if fate.Tentative && s.turnStarts(ctx, threadID, messageID) {
			continue
		}
		// It is in doubt, or older than the recent turns, or its thread has left the shell.
		folded, err := s.seek(ctx, threadID, messageID)
		if errors.Is(err, host.ErrNoThread) {
			return dialect.Found(host.ThreadGone()), nil
		}
		if err != nil {
			return dialect.Fate{}, err
		}
		fate = folded.Fate(messageID)
		switch {
		case fate.Status != "":
			return fate, nil
		case folded.View().Gone:
			return dialect.Found(host.ThreadGone()), nil
		case !fate.Seen:
			return dialect.Found(host.Untraceable("Its message is no longer in the thread.")), nil
		case news(fate):
			return fate, nil
		}
		if err := await(ctx, s, s.clock.After(pollEvery)); err != nil {
			return dialect.Fate{}, err
		}
	}
}
