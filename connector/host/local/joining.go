package local

import (
	"context"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// tendLine joins a held session while it is in use. A server keeps what we have joined, so we leave one that rests.
func (t *thread) tendLine() {
	joinable, can := t.watcher().(agent.Joinable)
	wanted := !t.Archived && (!t.idle() || t.now.Sub(t.UpdatedAt) < idleLife)
	switch {
	case !wanted:
		t.leaveLine()
	case can && t.joined == nil && !t.joining && !t.now.Before(t.retryAt):
		t.joining = true
		g := &guest{thread: t}
		t.guest = g
		launch := agent.Launch{RunID: t.ID, Folder: t.workplace(), SessionID: t.SessionID, Settings: t.Settings}
		t.host.working.Go(func() { t.join(joinable, launch, g) })
	}
}

// join takes the lock once it has a line, or none.
func (t *thread) join(joinable agent.Joinable, launch agent.Launch, g *guest) {
	ctx, cancel := context.WithTimeout(t.host.life, speakWithin)
	defer cancel()
	line, err := joinable.Join(ctx, launch, g)
	t.lock()
	defer t.unlock()
	t.joining = false
	t.unjoinable = err != nil
	switch {
	case err != nil:
		t.host.Log.Debug("Cannot join a terminal's session.", "thread", t.ID, "error", err)
		t.retryAt = t.now.Add(retryAfter)
	case t.gone || t.guest != g:
		line.Close()
	default:
		g.release = context.AfterFunc(t.host.life, line.Close)
		t.joined = line
		t.graceUntil = t.now.Add(returnWithin)
	}
	t.look()
}

func (t *thread) leaveLine() {
	if t.joined != nil {
		t.guest.release()
		t.joined.Close()
		clear(t.open)
		t.graceUntil = t.now.Add(returnWithin)
	}
	t.joined = nil
	t.guest = nil
}

// guest implements agent.Guest for one line. Its methods take the lock.
type guest struct {
	thread *thread
	// release is for a line that has been closed, and need not be when the host ends.
	release func() bool
}

// hear first reads the file, so that what the line says comes after what led to it.
func (g *guest) hear(do func(t *thread)) {
	t := g.thread
	t.lock()
	defer t.unlock()
	if w := t.watcher(); !t.gone && t.guest == g && w != nil && t.host.life.Err() == nil {
		before := t.Turn
		ran := t.turnRuns()
		cards := len(t.Cards)
		t.readFile(w)
		do(t)
		t.noteTurnEnd(before, ran)
		if t.Turn != before || t.turnRuns() != ran || len(t.Cards) != cards {
			t.saveOrWarn()
		}
	}
}

func (g *guest) Show(tell func(agent.Progress)) { g.hear(func(t *thread) { tell(progress{t}) }) }
func (g *guest) Ask(dialog agent.Dialog)        { g.hear(func(t *thread) { t.openDialog(dialog, func() {}) }) }
func (g *guest) Leave(blocker protocol.Blocker) { g.hear(func(t *thread) { t.Leave(blocker) }) }

func (g *guest) Closed(requestID string) {
	g.hear(func(t *thread) {
		if d := t.open[requestID]; d == nil || d.given == nil {
			t.closeInTerminal(requestID)
		}
	})
}

func (g *guest) Decided(step agent.Step, verdict agent.Verdict) {
	g.hear(func(t *thread) { t.decided(step, verdict) })
}

func (g *guest) Lost() {
	g.hear(func(t *thread) {
		t.leaveLine()
		t.retryAt = t.now.Add(retryAfter)
	})
}

// progress drops what comes late: the file may have given the whole of a message, or the end of a step.
type progress struct{ *thread }

func (p progress) Write(id, more string) {
	if e := p.find(id); e == nil || e.Streaming {
		p.thread.Write(id, more)
	}
}

func (p progress) Step(step agent.Step) {
	if step.Status != protocol.StepRunning || step.Background || p.unended(step.ID) {
		p.thread.Step(step)
	}
}

func (p progress) Print(stepID, more string) {
	if p.unended(stepID) {
		p.thread.Print(stepID, more)
	}
}

func (p progress) unended(stepID string) bool {
	e := p.find(stepID)
	return e == nil || e.Status == protocol.StepRunning
}
