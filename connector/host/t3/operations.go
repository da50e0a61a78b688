package t3

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"agentcontroller/shared/protocol"
)

// settleWait bounds the wait for T3 to take in the answers that precede an interrupt.
const settleWait = 2 * time.Second

const settleRounds = 8

// Step names a T3 command. T3 de-duplicates on CommandID, so a step may be repeated.
type Step struct{ CommandID, ThreadID string }

// then derives the name of a further step.
func (s Step) then(name string) Step {
	s.CommandID += "_" + name
	return s
}

// dispatch returns T3's sequence for the command. Only a *Refusal proves that it was not recorded.
func (s *Session) dispatch(ctx context.Context, step Step, command fields) (int64, error) {
	command["commandId"], command["threadId"] = step.CommandID, step.ThreadID
	result, err := s.socket.call(ctx, "orchestration.dispatchCommand", command)
	if first, refused := errors.AsType[*Refusal](err); refused {
		// Some failures follow the commit. The same id again tells which kind this was.
		result, err = s.socket.call(ctx, "orchestration.dispatchCommand", command)
		if _, refused := errors.AsType[*Refusal](err); refused {
			err = first
		}
	}
	if err != nil {
		return 0, err
	}
	var receipt struct {
		Sequence int64 `json:"sequence"`
	}
	err = decode(result, &receipt)
	return receipt.Sequence, err
}

// Prompt starts or queues a turn, with the settings that a view showed.
func (s *Session) Prompt(ctx context.Context, step Step, seen View, message Message) (sequence int64, err error) {
	return s.dispatch(ctx, step, s.dialect.prompt(seen, message, ""))
}

// CanSteer reports whether a prompt could join the running turn.
func (v View) CanSteer() bool { return v.activeRunID != "" }

// Steer adds a message to the turn that a view showed running.
func (s *Session) Steer(ctx context.Context, step Step, seen View, message Message) (sequence int64, err error) {
	return s.dispatch(ctx, step.then("steer"), s.dialect.prompt(seen, message, seen.activeRunID))
}

// Create makes a thread.
func (s *Session) Create(ctx context.Context, step Step, thread protocol.NewThread) error {
	_, err := s.dispatch(ctx, step.then("create"), s.dialect.create(threadFields(thread)))
	return err
}

func threadFields(t protocol.NewThread) fields {
	return fields{
		"projectId": t.ProjectID, "title": t.Title, "modelSelection": t.ModelSelection,
		"runtimeMode": t.RuntimeMode, "interactionMode": t.InteractionMode, "branch": nil, "worktreePath": nil,
	}
}

// Rename changes a thread's title.
func (s *Session) Rename(ctx context.Context, step Step, title string) error {
	_, err := s.dispatch(ctx, step, s.dialect.rename(title))
	return err
}

// Archive puts a thread away.
func (s *Session) Archive(ctx context.Context, step Step) error {
	_, err := s.dispatch(ctx, step, fields{"type": "thread.archive"})
	return err
}

// Delete removes a thread.
func (s *Session) Delete(ctx context.Context, step Step) error {
	_, err := s.dispatch(ctx, step, fields{"type": "thread.delete"})
	return err
}

// SetMode changes the mode that a view showed. The view is part of the step's
// name, or T3 would ignore a second change after someone had changed it back.
func (s *Session) SetMode(ctx context.Context, step Step, seen View, mode string) error {
	_, err := s.dispatch(ctx, step.then(fmt.Sprint("mode_", seen.Sequence)), s.dialect.setMode(mode))
	return err
}

// Respond gives a decision on an approval or, with none, answers to a question.
func (s *Session) Respond(ctx context.Context, step Step, requestID, decision string, answers map[string]any) error {
	_, err := s.dispatch(ctx, step, s.dialect.respond(requestID, decision, answers))
	return err
}

// Interrupt ends the running turn.
func (s *Session) Interrupt(ctx context.Context, step Step, seen View) error {
	return s.halt(ctx, step, seen, false)
}

// Stop also withdraws the prompts that wait behind the running turn, of those that ours admits.
func (s *Session) Stop(ctx context.Context, step Step, seen View, ours func(messageID string) bool) error {
	for _, messageID := range slices.Sorted(maps.Keys(seen.queuedRuns)) {
		if ours(messageID) {
			if err := s.Dequeue(ctx, step, seen, messageID); err != nil {
				return err
			}
		}
	}
	if len(seen.queuedRuns) > 0 {
		// One of them may have started instead.
		var err error
		if seen, err = s.Look(ctx, step.ThreadID); err != nil {
			return err
		}
	}
	return s.halt(ctx, step, seen, true)
}

// Dequeue takes a prompt that a view showed waiting out of T3's queue. T3 refuses if its turn has begun since.
func (s *Session) Dequeue(ctx context.Context, step Step, seen View, messageID string) error {
	runID, waits := seen.queuedRuns[messageID]
	if !waits || !s.cancelsQueued {
		return nil
	}
	_, err := s.dispatch(ctx, step.then("cancel_"+protocol.Key(runID)), fields{"type": "queued-run.cancel", "runId": runID})
	return unlessRefused(err)
}

func (s *Session) halt(ctx context.Context, step Step, seen View, stop bool) error {
	command := s.dialect.halt(seen, stop)
	runID, _ := command["runId"].(string) // with none, it hits whichever turn runs by then
	if err := s.settle(ctx, step, seen, runID); err != nil || command == nil {
		return err
	}
	_, err := s.dispatch(ctx, step, command)
	if _, refused := errors.AsType[*Refusal](err); !refused {
		return err
	}
	now, lookErr := s.Look(ctx, step.ThreadID)
	if lookErr != nil || (seen.activeRunID != "" && now.activeRunID != seen.activeRunID) {
		return lookErr // the turn ended by itself meanwhile
	}
	return err
}

// SettleBlockers closes what is open. T3 hangs, on every thread, when a turn that waits is interrupted.
func (s *Session) SettleBlockers(ctx context.Context, step Step, seen View) error {
	return s.settle(ctx, step, seen, "")
}

// settle also closes what opens meanwhile. Given a run, it leaves any later run's requests open.
func (s *Session) settle(ctx context.Context, step Step, seen View, runID string) error {
	settled := map[string]bool{}
	isSettled := func(blocker protocol.Blocker) bool { return settled[blocker.RequestID] }
	for range settleRounds {
		open := slices.DeleteFunc(slices.Clone(seen.Blockers), isSettled)
		if len(open) == 0 || (runID != "" && seen.activeRunID != runID) {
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
		_, _ = s.watch(waiting, step.ThreadID, func(_ detail, view View) bool { return !slices.ContainsFunc(view.Blockers, isSettled) })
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

// unlessRefused drops the refusal of a step that someone else has made needless.
func unlessRefused(err error) error {
	if _, refused := errors.AsType[*Refusal](err); refused {
		return nil
	}
	return err
}

// OpenTerminal opens a terminal, or reuses the one with this id.
func (s *Session) OpenTerminal(ctx context.Context, threadID, terminalID, cwd string) error {
	_, err := s.socket.call(ctx, "terminal.open", fields{"threadId": threadID, "terminalId": terminalID, "cwd": cwd})
	return err
}

// WriteTerminal types into a terminal. T3 does not de-duplicate this, so it must never be repeated.
func (s *Session) WriteTerminal(ctx context.Context, threadID, terminalID, data string) error {
	_, err := s.socket.call(ctx, "terminal.write", fields{"threadId": threadID, "terminalId": terminalID, "data": data})
	return err
}
