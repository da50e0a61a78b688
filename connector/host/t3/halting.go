package t3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/connector/host/t3/rpc"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const (
	// settleWait bounds the wait for T3 to take in the answers that precede an interrupt.
	settleWait   = 2 * time.Second
	settleRounds = 8
	// endWithin is how long a turn may go on after T3 has taken its interrupt.
	endWithin = 20 * time.Second
)

// halt interrupts a turn, or stops a thread.
func (t *task) halt(ctx context.Context, session *Session, before host.Progress) (protocol.Outcome, error) {
	prompts, err := t.OtherPrompts()
	if err != nil {
		return protocol.Outcome{}, err
	}
	view, err := session.Look(ctx, t.ThreadID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	// A repeat is for the turn that it first found.
	target := cmp.Or(before.TurnID, view.BusyWith)
	namesAnother := t.Payload.TurnID != "" && cmp.Or(view.RunningTurnID, t.Payload.TurnID) != t.Payload.TurnID
	if namesAnother || (t.Method == protocol.MethodInterrupt && target != view.BusyWith) {
		outcome := host.Completed()
		outcome.AlreadyStopped = !before.Begun
		return outcome, nil
	}
	outcome, err := verdict(t.Begin(func(notes *host.Notes) { notes.TurnID = target }, func() error {
		if !view.Busy || view.TakesQueue {
			return t.endTurn(ctx, session, view, prompts)
		}
		return t.markInterrupted(view, prompts, func() error { return t.endTurn(ctx, session, view, prompts) })
	}))
	outcome.AlreadyStopped = !view.Busy && len(view.Awaited()) == 0 && !before.Begun
	if err != nil || outcome.Status != protocol.StatusCompleted || !view.Busy || target != view.BusyWith {
		return outcome, err
	}
	ended, err := session.awaitEnd(ctx, t.step(), view)
	if err != nil {
		// Not a refusal of the interrupt, which T3 has taken.
		return protocol.Outcome{}, fmt.Errorf("see whether the turn has ended: %s", err.Error())
	}
	if !ended {
		outcome.Status = protocol.StatusUnknown
		outcome.Code = "turn_not_ended"
		outcome.Detail = fmt.Sprintf(
			"The turn has not ended %s after T3 Code was told to end it. If it stays so, restart T3 Code on the machine: until then its other threads may hang too.",
			endWithin,
		)
	}
	return outcome, nil
}

func (t *task) endTurn(ctx context.Context, session *Session, seen dialect.View, prompts []host.Progress) error {
	if t.Method == protocol.MethodInterrupt {
		return session.Interrupt(ctx, t.step(), seen)
	}
	return session.Stop(ctx, t.step(), seen, func(messageID string) bool {
		return slices.ContainsFunc(prompts, func(p host.Progress) bool { return protocol.MessageID(p.ID) == messageID })
	})
}

// markInterrupted notes on the prompts what protocol 1 will not report, and takes that back if their turn is left alone.
func (t *task) markInterrupted(seen dialect.View, prompts []host.Progress, halt func() error) error {
	unmarked := slices.DeleteFunc(slices.Clone(prompts), func(p host.Progress) bool { return p.Interrupted })
	if err := t.NoteOn(func(notes *host.Notes) { notes.Interrupted = true }, unmarked); err != nil {
		return err
	}
	err := halt()
	if !leftAlone(seen, err) {
		return err
	}
	if noteErr := t.NoteOn(func(notes *host.Notes) { notes.Interrupted = false }, unmarked); noteErr != nil {
		return noteErr
	}
	return err
}

// Interrupt ends the running turn.
func (s *Session) Interrupt(ctx context.Context, step Step, seen dialect.View) error {
	return s.halt(ctx, step, seen, false)
}

// Stop also withdraws the prompts that wait behind the running turn, of those that ours admits, and drops the questions that were left for later.
func (s *Session) Stop(ctx context.Context, step Step, seen dialect.View, ours func(messageID string) bool) error {
	for _, messageID := range slices.Sorted(maps.Keys(seen.QueuedRuns)) {
		if ours(messageID) {
			if err := s.Dequeue(ctx, step, seen, messageID); err != nil {
				return err
			}
		}
	}
	if len(seen.QueuedRuns) > 0 {
		// One of them may have started instead.
		var err error
		if seen, err = s.Look(ctx, step.ThreadID); err != nil {
			return err
		}
	}
	for _, requestID := range seen.Passing {
		dismissal := step.then("dismiss_" + protocol.Key(requestID))
		_, err := s.dispatch(ctx, dismissal, dialect.Protocol1{Clock: s.clock}.Dismiss(requestID))
		if unlessRefused(err) != nil {
			return err
		}
	}
	return s.halt(ctx, step, seen, true)
}

// Dequeue takes a prompt that a view showed waiting out of T3's queue. T3 refuses if its turn has begun since.
func (s *Session) Dequeue(ctx context.Context, step Step, seen dialect.View, messageID string) error {
	runID, waits := seen.QueuedRuns[messageID]
	if !waits || !s.cancelsQueued {
		return nil
	}
	_, err := s.dispatch(ctx, step.then("cancel_"+protocol.Key(runID)), fields{"type": "queued-run.cancel", "runId": runID})
	return unlessRefused(err)
}

// leftAlone reports that a halt has done nothing to the turn: T3 refused it, and no request was dismissed first.
func leftAlone(seen dialect.View, err error) bool {
	_, refused := errors.AsType[*rpc.Refusal](err)
	return refused && len(seen.Awaited()) == 0
}

func (s *Session) halt(ctx context.Context, step Step, seen dialect.View, stop bool) (err error) {
	command := s.dialect.Halt(seen, stop)
	runID, _ := command["runId"].(string) // with none, it hits whichever turn runs by then
	if !seen.TakesQueue && seen.RunningTurnID != "" {
		before := s.noteCut(step.ThreadID, seen.RunningTurnID)
		defer func() {
			if leftAlone(seen, err) {
				s.noteCut(step.ThreadID, before)
			}
		}()
	}
	if err := s.settle(ctx, step, seen, runID); err != nil || command == nil {
		return err
	}
	_, err = s.dispatch(ctx, step, command)
	if _, refused := errors.AsType[*rpc.Refusal](err); !refused {
		return err
	}
	now, lookErr := s.Look(ctx, step.ThreadID)
	if lookErr != nil || (seen.ActiveRunID != "" && now.ActiveRunID != seen.ActiveRunID) {
		return lookErr // the turn ended by itself meanwhile
	}
	return err
}

// windDown ends the work of a thread that is about to be put away, where it would go on unseen.
func (s *Session) windDown(ctx context.Context, step Step, seen dialect.View) error {
	if !seen.Busy && len(seen.QueuedRuns) == 0 {
		return s.settle(ctx, step, seen, "")
	}
	// After a crash another turn may be running, and T3 would take its stop for a repeat.
	stop := step.then("stop_" + protocol.Key(seen.BusyWith))
	err := s.Stop(ctx, stop, seen, func(string) bool { return true })
	if err != nil {
		return err
	}
	// A turn that will not end is no reason to keep its thread.
	_, err = s.awaitEnd(ctx, stop, seen)
	return err
}

// settle closes what is open, and what opens meanwhile: T3 hangs, on every thread, when a turn that waits is interrupted.
// Given a run, it leaves any later run's requests open.
func (s *Session) settle(ctx context.Context, step Step, seen dialect.View, runID string) error {
	settled := map[string]bool{}
	isSettled := func(blocker protocol.Blocker) bool { return settled[blocker.RequestID] }
	for range settleRounds {
		open := slices.DeleteFunc(seen.Awaited(), isSettled)
		if len(open) == 0 || (runID != "" && seen.ActiveRunID != runID) {
			return nil
		}
		for _, blocker := range open {
			if err := s.dismiss(ctx, step, blocker); err != nil {
				return err
			}
			settled[blocker.RequestID] = true
		}
		waiting, cancel := context.WithTimeout(ctx, settleWait)
		// A dead agent's request never closes, so running out of time is no failure.
		_, _ = s.watch(waiting, step.ThreadID, func(_ dialect.Detail, view dialect.View) bool { return !slices.ContainsFunc(view.Blockers, isSettled) })
		cancel()
		var err error
		if seen, err = s.Look(ctx, step.ThreadID); err != nil {
			return err
		}
	}
	return errors.New("the agent asks again each time that it is dismissed")
}

func (s *Session) dismiss(ctx context.Context, step Step, blocker protocol.Blocker) error {
	decision := "cancel"
	if blocker.Kind == protocol.BlockerQuestion {
		decision = ""
	}
	return unlessRefused(s.Respond(ctx, step.then("settle_"+protocol.Key(blocker.RequestID)), blocker.RequestID, decision, map[string]any{}))
}

// awaitEnd reports whether the turn that a view showed ends in time. It dismisses what that turn asks meanwhile.
func (s *Session) awaitEnd(ctx context.Context, step Step, seen dialect.View) (bool, error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.clock.AfterFunc(endWithin, cancel).Stop()
	dismissed := map[string]bool{}
	isNew := func(blocker protocol.Blocker) bool { return !dismissed[blocker.RequestID] }
	for {
		// The mirror only says when to look: it may lag, and shows nothing of a thread that it lacks.
		if changed, _ := s.watch(waiting, step.ThreadID, func(_ dialect.Detail, view dialect.View) bool {
			return view.Sequence >= seen.Sequence && (view.BusyWith != seen.BusyWith || slices.ContainsFunc(view.Awaited(), isNew))
		}); !changed {
			_ = await(waiting, s, s.clock.After(pollEvery)) // Look reports a failure
		}
		late := waiting.Err() != nil
		now, err := s.Look(ctx, step.ThreadID)
		switch {
		case errors.Is(err, host.ErrNoThread):
			return true, nil
		case err != nil:
			return false, err
		case now.BusyWith != seen.BusyWith:
			return true, nil
		case late:
			return false, nil
		}
		seen = now
		for _, blocker := range now.Awaited() {
			if !isNew(blocker) {
				continue
			}
			dismissed[blocker.RequestID] = true
			if err := s.dismiss(ctx, step, blocker); err != nil {
				return false, err
			}
		}
	}
}
