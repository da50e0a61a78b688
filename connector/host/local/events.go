package local

import (
	"cmp"
	"fmt"
	"slices"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/store"
	"agentcontroller/shared/protocol"
)

// A thread is its session's agent.Thread. These methods change only its state, and never save it:
// the offset that goes with it is known only once the lines have been folded.

const (
	maxLeftCards    = 32
	maxKeptSubtasks = 128
	maxRunningSteps = 16
	maxKeptAnswers  = 64
)

// Identify implements agent.Thread.
func (t *thread) Identify(sessionID string) {
	t.Run.SessionID = sessionID
	t.dirty = true
	if t.Run.Worked {
		t.SessionID = sessionID
	}
}

// Switch implements agent.Thread.
func (t *thread) Switch(runtimeMode, interactionMode string) {
	t.Settings = (&prompt{RuntimeMode: runtimeMode, InteractionMode: interactionMode}).on(t.Settings)
	t.touch()
}

// AsksNothing implements agent.Thread.
func (t *thread) AsksNothing() {
	t.Switch(protocol.ModeFullAccess, "")
	t.host.agents.NoteAsksNothing(t.Agent)
}

// Take implements agent.Thread.
func (t *thread) Take(messageID string) {
	p := t.prompt(messageID)
	if p == nil || p.Stage == taken {
		return
	}
	p.Stage = taken
	p.Steered = t.turnRuns()
	t.Run.Worked = true
	t.SessionID = t.Run.SessionID
	if !p.Steered {
		t.beginTurn(messageID, protocol.Origin(messageID))
		t.closeCards(func(c card) bool { return c.Left && c.RequestKind == protocol.RequestPlan })
	} else if protocol.Origin(messageID) == protocol.OriginGateway {
		t.Turn.Origin = protocol.OriginGateway
	}
	body, err := t.host.store.Prompt(t.ID, messageID)
	if err != nil {
		t.host.Log.Warn("A prompt is missing from its thread's history.", "thread", t.ID, "error", err)
	}
	t.entry(messageID, "user", protocol.EntryMessage).SetText(body.Text)
	t.unsaved.Prompts[messageID] = nil
	t.stepChanges++
	t.touch()
}

// Refuse implements agent.Thread.
func (t *thread) Refuse(messageID, cause string) {
	switch p := t.prompt(messageID); {
	case p == nil || p.Stage != sent:
	case t.Run.Interrupted:
		t.endPrompt(p, host.Interrupted())
	case p.SentAsSteer:
		p.Stage = queued
		p.Steer = false
		t.dirty = true
	default:
		t.failPrompt(p, "agent_refused", cause)
	}
	t.Run.Interrupted = t.Run.Interrupted && (t.turnRuns() || len(t.at(sent)) > 0)
}

// BeginTurn implements agent.Thread. No command waits for such a turn, so its end is news as one typed at the machine is.
func (t *thread) BeginTurn() {
	if !t.turnRuns() {
		t.beginTurn(fmt.Sprint("turn_", t.Run.Launch.RunID, "_", t.process.ReadUpTo()), protocol.OriginLaptop)
	}
}

func (t *thread) beginTurn(id, origin string) {
	t.Turn = &turn{ID: id, State: protocol.TurnRunning, Origin: origin}
	t.Stopped = false
	t.touch()
}

// EndTurn implements agent.Thread.
func (t *thread) EndTurn(state, cause string) {
	if !t.turnRuns() {
		return
	}
	t.finishEntries(func(e *store.Entry) bool { return !e.Background })
	fate := host.Fate{Status: protocol.StatusCompleted}
	switch state {
	case protocol.TurnInterrupted:
		fate = host.Interrupted()
	case protocol.TurnError:
		fate = host.TurnFailed(host.LimitCause(cause, t.Turn.Limit))
		t.Turn.Cause = fate.Detail
		t.Step(agent.Step{ID: "error_" + t.Turn.ID, Kind: protocol.EntryError, Text: fate.Detail})
	}
	for _, p := range t.at(taken) {
		t.endPrompt(p, fate)
	}
	t.Turn.State = state
	t.Turn.Running = nil
	if t.Run != nil {
		t.Run.Interrupted = t.Run.Interrupted && len(t.at(sent)) > 0
	}
	t.touch()
}

// Subtask implements agent.Thread.
func (t *thread) Subtask(task host.Subtask) {
	t.Subtasks = append(slices.DeleteFunc(t.Subtasks, func(known host.Subtask) bool { return known.ID == task.ID }), task)
	if over := slices.IndexFunc(t.Subtasks, func(known host.Subtask) bool { return !known.Active() }); over >= 0 && len(t.Subtasks) > maxKeptSubtasks {
		t.Subtasks = slices.Delete(t.Subtasks, over, over+1)
	}
	t.stirred = true
	t.touch()
}

// Ask implements agent.Thread.
func (t *thread) Ask(blocker protocol.Blocker) {
	if finder, finds := t.process.session.(agent.FolderFinder); finds && blocker.RequestKind == protocol.RequestCommand {
		blocker.Folder = finder.FindFolder(blocker.RequestID)
	}
	if reader, reads := t.process.session.(agent.SandboxReader); reads && blocker.OutsideSandbox {
		blocker.OutsideSandbox = !reader.StaysInside(blocker.RequestID)
	}
	t.openCard(card{Blocker: blocker})
}

// Leave implements agent.Thread.
func (t *thread) Leave(blocker protocol.Blocker) {
	if left := slices.DeleteFunc(slices.Clone(t.Cards), card.waits); len(left) >= maxLeftCards {
		t.Close(left[0].RequestID, false)
	}
	t.openCard(card{Blocker: blocker, Left: true})
}

func (t *thread) openCard(c card) {
	if t.card(c.RequestID) != nil || (t.Run != nil && t.Run.Ending == stopping) {
		return
	}
	c.Blocker = host.Tidy(c.Blocker)
	if c.RequestKind == protocol.RequestCommand {
		c.Folder = cmp.Or(c.Folder, t.workplace())
	}
	c.ThreadID = t.ID
	c.Host = protocol.HostLocal
	c.RequestedAt = stamp(t.now)
	c.TakesMessage = c.Kind == protocol.BlockerApproval
	if t.Turn != nil {
		c.TurnID = t.Turn.ID
	}
	t.Cards = append(t.Cards, c)
	t.touch()
}

func (t *thread) card(requestID string) *card {
	for _, c := range t.Cards {
		if c.RequestID == requestID {
			return &c
		}
	}
	return nil
}

// Close implements agent.Thread.
func (t *thread) Close(requestID string, answered bool) {
	if t.card(requestID) != nil {
		t.orphan(requestID)
		t.Cards = slices.DeleteFunc(t.Cards, func(c card) bool { return c.RequestID == requestID })
		t.closed = append(t.closed, host.BlockerTombstone(t.ID, requestID, answered))
		t.touch()
	}
}

func (t *thread) closeCards(dead func(card) bool) {
	for _, c := range slices.Clone(t.Cards) {
		if dead(c) {
			t.Close(c.RequestID, false)
		}
	}
}

func (t *thread) noteAnswer(id string) {
	t.Answers = append(t.Answers[max(len(t.Answers)-maxKeptAnswers, 0):], id)
	t.dirty = true
}

// deaf is the thread of a session that folds again what its thread already has.
type deaf struct{ agent.Unmetered }

func (deaf) Identify(string)             {}
func (deaf) Switch(_, _ string)          {}
func (deaf) AsksNothing()                {}
func (deaf) Offer([]protocol.Completion) {}
func (deaf) Take(string)                 {}
func (deaf) Refuse(_, _ string)          {}
func (deaf) BeginTurn()                  {}
func (deaf) EndTurn(_, _ string)         {}
func (deaf) Write(_, _ string)           {}
func (deaf) Say(_, _ string)             {}
func (deaf) Step(agent.Step)             {}
func (deaf) Print(_, _ string)           {}
func (deaf) Subtask(host.Subtask)        {}
func (deaf) Ask(protocol.Blocker)        {}
func (deaf) Leave(protocol.Blocker)      {}
func (deaf) Close(string, bool)          {}
