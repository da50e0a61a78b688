package local

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// endWithin outlasts an agent's time to obey, and its keeper's to kill it.
const endWithin = 20 * time.Second

var errStillRunning = errors.New("the agent has not ended yet")

// currentTurn names the turn that runs or is about to, or a request that a subagent waits on.
func (t *thread) currentTurn() string {
	switch waiting := slices.IndexFunc(t.Cards, card.waits); {
	case t.turnRuns():
		return t.Turn.ID
	case len(t.Prompts) > 0:
		return t.Prompts[0].MessageID
	case waiting >= 0:
		return t.Cards[waiting].RequestID
	default:
		return ""
	}
}

// interrupt ends the turn that it names or first found, and no later one.
func (k *task) interrupt(ctx context.Context, t *thread) (protocol.Outcome, error) {
	if _, err := k.OtherPrompts(); err != nil {
		return protocol.Outcome{}, err
	}
	before, err := k.Journal()
	if err != nil {
		return protocol.Outcome{}, err
	}
	turnID := before.TurnID
	if !before.Begun {
		t.mu.Lock()
		turnID = t.currentTurn()
		t.mu.Unlock()
	}
	outcome := host.Completed()
	outcome.AlreadyStopped = turnID == "" || cmp.Or(k.Payload.TurnID, turnID) != turnID
	if outcome.AlreadyStopped {
		return outcome, nil
	}
	if t.runsInTerminal() != "" {
		return k.interruptTerminal(ctx, t, turnID)
	}
	theirs := false
	err = k.locked(t, func(notes *host.Notes) { notes.TurnID = turnID }, func() error {
		c := t.card(turnID)
		theirs = c != nil && c.Theirs
		if t.currentTurn() == turnID {
			t.interrupt()
		}
		return t.save()
	})
	if theirs {
		return goesOnInTerminal(), err
	}
	if err == nil && !t.awaitFor(ctx, endWithin, func() bool { return t.currentTurn() != turnID }) {
		err = errStillRunning
	}
	return outcome, err
}

func goesOnInTerminal() protocol.Outcome {
	return host.Failed(codeHeld, "This session has background work in a terminal, which can be stopped only there.")
}

// runsInTerminal takes the lock, and names the turn that another process runs, if any.
func (t *thread) runsInTerminal() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.heldElsewhere() && t.turnRuns() {
		return t.Turn.ID
	}
	return ""
}

func (t *thread) interrupt() {
	switch {
	case !t.turnRuns() && len(t.Prompts) > 0 && t.Prompts[0].Stage == queued:
		t.endPrompt(t.Prompts[0], host.Interrupted())
	case t.process == nil || t.process.lost || t.Run.Ending != "" || t.Run.Interrupted:
	case !t.busy():
		t.endProcess(stopping, "") // only background work waits, which no turn's end would reach
	default:
		if frame := t.process.session.Interrupt(); frame != nil {
			t.send(interruptTag, frame)
		} else {
			t.endProcess(stopping, "")
		}
	}
}

// stop ends our agent, and makes one more change with that. A terminal stays open: a stop ends its turn, and putting its thread away does not.
func (k *task) stop(ctx context.Context, t *thread, also func()) (protocol.Outcome, error) {
	if _, err := k.OtherPrompts(); err != nil {
		return protocol.Outcome{}, err
	}
	before, err := k.Journal()
	if err != nil {
		return protocol.Outcome{}, err
	}
	outcome := host.Completed()
	var ending *process
	err = k.locked(t, nil, func() error {
		outcome.AlreadyStopped = k.Method == protocol.MethodStop && t.idle() && !before.Begun
		if !slices.Contains(t.Answers, k.ID) { // a repeat only waits, since later prompts may have come
			also()
			t.stop()
			t.noteAnswer(k.ID)
		}
		if k.Method == protocol.MethodStop && t.heldElsewhere() && !t.busy() && !t.idle() && before.TurnID == "" {
			outcome = goesOnInTerminal()
		}
		if t.Run != nil && t.Run.Ending == stopping {
			ending = t.process
		}
		return t.save()
	})
	if err == nil && !t.awaitFor(ctx, endWithin, func() bool { return t.process == nil || t.process != ending }) {
		err = errStillRunning
	}
	turnID := t.runsInTerminal()
	if err == nil && k.Method == protocol.MethodStop && turnID != "" && cmp.Or(before.TurnID, turnID) == turnID {
		return k.interruptTerminal(ctx, t, turnID)
	}
	return outcome, err
}

// delete removes our own copy of a thread. The agent's files stay.
func (k *task) delete(ctx context.Context, t *thread) (protocol.Outcome, error) {
	outcome, err := k.stop(ctx, t, func() { t.Archived = true })
	if err != nil {
		return outcome, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.gone {
		return outcome, nil
	}
	if err := t.save(); err != nil {
		return outcome, err
	}
	if w := t.watcher(); w != nil && t.File == nil && t.ForkOf != "" {
		t.File = &bookmark{Path: w.File(t.SessionID), Since: t.UpdatedAt} // a copy of a terminal's session looks like one
	}
	if t.File != nil {
		return outcome, t.blank()
	}
	return outcome, t.erase()
}
