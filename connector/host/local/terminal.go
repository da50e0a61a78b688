package local

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/tty"
	"agentcontroller/shared/protocol"
)

// A thread whose session another process holds. No process of ours is started for it, since Claude Code would let both write.

const (
	// typingFor is how long after a key someone counts as typing, and presentFor as perhaps still looking.
	typingFor  = 30 * time.Second
	presentFor = 2 * time.Minute
	// A file may lag settleFor behind its session's status.
	settleFor = 1500 * time.Millisecond
	// A line has speakWithin to pass something on, and a prompt then shows in the file within echoWithin.
	speakWithin = 10 * time.Second
	echoWithin  = 30 * time.Second
	// retryAfter is the pause after a line that could not be had, or took no prompt.
	retryAfter = time.Second

	codeHeld = "terminal_holds"
)

// terminal is what a thread knows of that process. None of it is stored.
type terminal struct {
	hold *agent.Hold
	// strayed is true while that has it open in a folder that is not shared. We then neither speak to it nor show what it asks.
	strayed bool
	// joined is our line to a Joinable agent. unjoinable is true if the last try failed.
	joined              agent.Line
	joining, unjoinable bool
	// Nothing is tried before retryAt. No process of ours starts before reservedUntil, since a terminal is about to.
	retryAt, reservedUntil time.Time
	// told is what the gateway was last shown.
	told protocol.Terminal
	dialogs

	followed     bool
	registeredAs string
}

// Keyboard is a wrapper that can type into the terminal that it has given an agent.
type Keyboard struct {
	agent.Line
	// PID is the wrapper's, which reads the user's own keys.
	PID    int
	Device string
}

// Attach offers a keyboard until ctx ends.
func (h *Host) Attach(ctx context.Context, keyboard *Keyboard) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.keyboards = append(h.keyboards, keyboard)
	h.Nudge()
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.keyboards = slices.DeleteFunc(h.keyboards, func(other *Keyboard) bool { return other == keyboard })
	})
}

func (t *thread) keyboard() *Keyboard {
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	for _, keyboard := range t.host.keyboards {
		if t.hold != nil && t.hold.InTerminal && keyboard.Device != "" && keyboard.Device == tty.Of(t.hold.PID) {
			return keyboard
		}
	}
	return nil
}

// line returns nil if the terminal cannot be spoken to.
func (t *thread) line() agent.Line {
	if keyboard := t.keyboard(); keyboard != nil && !t.strayed {
		return keyboard
	}
	return t.joined
}

func (t *thread) watcher() watcher {
	w, _ := t.host.agents.Driver(t.Agent).(watcher)
	return w
}

// heldElsewhere is true once any process of ours has made way.
func (t *thread) heldElsewhere() bool { return t.hold != nil && t.Run == nil }

// since is for a time that a file gives. Once the clock has been set back, that may lie far ahead, and is not recent either.
func (t *thread) since(at time.Time) time.Duration { return t.now.Sub(at).Abs() }

// typedWithin reports whether a key has lately been pressed in the terminal, and whether that can be known.
func (t *thread) typedWithin(while time.Duration) (typed, known bool) {
	var at time.Time
	if keyboard := t.keyboard(); keyboard != nil {
		at, known = tty.TypedAt(keyboard.PID) // what we type ourselves does not count
	} else if w := t.watcher(); w != nil && t.hold != nil {
		at, known = w.TypedAt(*t.hold, t.workplace())
	}
	return known && t.since(at) < while, known
}

// look brings the thread up to date with its terminal.
func (t *thread) look() {
	w := t.watcher()
	// No terminal can have a session that our process has locked, and to list Linux's locks takes 10 ms.
	if _, locks := w.(agent.Joinable); locks && t.Run != nil {
		return
	}
	if w != nil && t.SessionID != "" {
		t.observe(w.Holds())
	}
}

func (t *thread) observe(holds []agent.Hold) {
	w := t.watcher()
	if t.gone || w == nil {
		return
	}
	shared := t.host.shares(t.Folder)
	held := t.holdAmong(holds)
	if (held == nil) != (t.hold == nil) {
		held = t.holdAmong(w.Holds()) // the list is from before we had the lock
	}
	if !shared {
		held = nil
	}
	t.stale = t.stale || (held == nil) != (t.hold == nil)
	t.hold = held
	if held != nil {
		t.reservedUntil = time.Time{}
	}
	if t.Run != nil {
		t.makeWay()
		return
	}
	if held != nil && t.File == nil {
		if path := w.File(t.SessionID); path != "" {
			t.File = &bookmark{Path: path, Since: t.CreatedAt}
		}
	}
	if t.File == nil {
		return
	}
	before := t.Turn
	ran := t.turnRuns()
	if shared {
		t.readFile(w)
	}
	t.strayed = held != nil && t.host.isOutside(cmp.Or(held.Folder, t.File.Folder))
	if held == nil || t.strayed {
		t.letGoOfTerminal()
	} else {
		t.followTerminal()
	}
	t.noteTurnEnd(before, ran)
	if shown := t.terminalShown(); shown != nil && *shown != t.told {
		t.told = *shown
		t.stale = true
	}
	t.saveOrWarn()
}

// noteTurnEnd makes news of a held session's turn that has ended since the thread had this one.
func (t *thread) noteTurnEnd(before *turn, ran bool) {
	if t.hold != nil && !t.Archived && t.Turn != nil && !t.turnRuns() && (ran || t.Turn != before) && t.now.Sub(t.UpdatedAt) < freshFor {
		t.Turn.Fresh = true
		t.Turn.Attended, _ = t.typedWithin(typingFor)
	}
}

// holdAmong leaves out a hold that may be our own process's. Of several terminals, the one that waits or works speaks for the session.
func (t *thread) holdAmong(holds []agent.Hold) (found *agent.Hold) {
	for _, hold := range holds {
		if hold.SessionID == t.SessionID && (hold.InTerminal || t.Run == nil) && (found == nil || urgency(hold) > urgency(*found)) {
			found = &hold
		}
	}
	return found
}

func urgency(hold agent.Hold) int {
	if !hold.InTerminal {
		return -1
	}
	return 1 + slices.Index([]string{agent.Idle, agent.InMenu, agent.Busy, agent.Waiting}, hold.Status)
}

// makeWay ends our process when a terminal has opened its session. The terminal would see nothing more of our turn, and branch away from it.
func (t *thread) makeWay() {
	switch {
	case t.hold == nil || t.process == nil || t.Run.Ending != "":
	case t.turnRuns() || len(t.at(sent)) > 0 || slices.ContainsFunc(t.Subtasks, host.Subtask.Active):
		text := "A terminal has opened this session, so the agent that worked on it here was stopped."
		t.Step(agent.Step{ID: "taken_" + t.Run.Launch.RunID, Kind: protocol.EntryError, Text: text})
		t.endProcess(stopping, "")
	default:
		t.endProcess(retiring, "")
	}
}

func (t *thread) followTerminal() {
	if line := t.line(); line != nil {
		diary{t}.Set(line.State().Settings, t.File.ResumeMode)
	}
	rested := t.hold.Status == agent.Idle && t.since(t.hold.Since) > settleFor && t.since(t.UpdatedAt) > settleFor
	if rested {
		t.endUnfinishedTurn()
	}
	for _, p := range t.at(sent) {
		if !t.turnRuns() && t.since(p.TypedAt) > echoWithin && t.since(t.UpdatedAt) > echoWithin {
			t.doubt(p)
		}
	}
	t.tendLine()
	t.reviewDialogs()
}

// letGoOfTerminal ends all that depended on a process which no longer holds the session.
func (t *thread) letGoOfTerminal() {
	t.leaveLine()
	t.closeCards(func(c card) bool { return c.Theirs })
	for _, p := range t.at(sent) {
		t.doubt(p)
	}
	if !t.host.shares(t.Folder) && len(t.at(taken)) == 0 {
		return // its work may go on, as we will see if the folder is shared again
	}
	t.endUnfinishedTurn()
	t.endLeftovers()
	if mode := t.File.ResumeMode; mode != "" {
		diary{t}.Set(agent.Settings{RuntimeMode: mode}, "")
	}
}

func (t *thread) doubt(p *prompt) {
	detail := "This prompt went to the terminal, which has not shown that it took it. It is not sent again."
	t.endPrompt(p, host.Fate{Status: protocol.StatusUnknown, Code: "outcome_unknown", Detail: detail})
}

// terminalShown is nil unless the session is held.
func (t *thread) terminalShown() *protocol.Terminal {
	if !t.heldElsewhere() {
		return nil
	}
	_, joinable := t.watcher().(agent.Joinable)
	switch line := t.line(); {
	case t.strayed:
		return &protocol.Terminal{Obstacle: "This session is open in a folder that is not shared, so prompts wait until it is closed there."}
	case line != nil && t.turnRuns(), joinable && !t.unjoinable:
		return &protocol.Terminal{Interrupts: true}
	case line != nil:
		return &protocol.Terminal{Obstacle: line.State().Obstacle, Interrupts: true}
	case t.hold.InTerminal:
		return &protocol.Terminal{
			Obstacle: "This session is open in a terminal, so prompts wait until it is closed there. " +
				"To prompt a live session, start it with agentctl " + t.watcher().Program() + ".",
			Interrupts: t.firstDialog() != nil,
		}
	default:
		return &protocol.Terminal{Obstacle: "This session is open in another program on its machine, so prompts wait until that has closed it."}
	}
}

// terminalRefusal says why a held session takes no such prompt, or is nil.
func (t *thread) terminalRefusal(p *prompt) *protocol.Outcome {
	_, setsModes := t.watcher().(agent.Joinable)
	if t.Settings.RuntimeMode == protocol.ModeFullAccess {
		if refusal := t.host.agents.Refusal(t.Agent, t.Settings); refusal != nil {
			return refusal
		}
	}
	if !setsModes && p.on(t.Settings).RuntimeMode != t.Settings.RuntimeMode {
		return new(host.Failed("mode_too_permissive", "This session is open in a terminal in the mode "+t.Settings.RuntimeMode+
			`, which a prompt cannot change. Change the mode there, or send the prompt with runtimeMode "keep".`))
	}
	return nil
}

// advanceInTerminal is advance for a held session.
func (t *thread) advanceInTerminal() bool {
	waiting := t.at(queued)
	if len(waiting) == 0 || len(t.at(sent)) > 0 {
		return false
	}
	next := waiting[0]
	if t.expire(next) {
		return true
	}
	line := t.line()
	if line == nil || t.now.Before(t.retryAt) {
		return false
	}
	state := line.State()
	steers := t.turnRuns() && state.Full && next.Steer && next.on(t.Settings) == t.Settings
	busy := t.turnRuns() || (t.hold.Status != "" && t.hold.Status != agent.Idle)
	if state.Obstacle != "" || (busy && !steers) {
		return false
	}
	if refusal := t.terminalRefusal(next); refusal != nil {
		t.failPrompt(next, refusal.Code, refusal.Detail)
		return true
	}
	if !steers && !t.guarded(next) {
		return false
	}
	body, read := t.bodyOf(next)
	if !read {
		return true
	}
	// It is stored as sent first, so that no crash can have it typed twice.
	next.Stage = sent
	next.SentAsSteer = steers
	next.ByKeys = !state.Full
	next.TypedAt = t.now
	t.dirty = true
	if t.save() != nil {
		next.Stage = queued
		t.retryAt = t.now.Add(retryAfter)
		return false
	}
	settings := next.on(t.Settings)
	t.host.working.Go(func() { t.speak(line, next, body, settings) })
	return false
}

// speak gives a line a prompt, and then takes the lock.
func (t *thread) speak(line agent.Line, p *prompt, body agent.Prompt, settings agent.Settings) {
	ctx, cancel := context.WithTimeout(t.host.life, speakWithin)
	defer cancel()
	err := line.Prompt(ctx, body, settings)
	t.lock()
	defer t.unlock()
	refusal, refused := errors.AsType[agent.Refusal](err)
	switch {
	case t.gone || t.prompt(p.MessageID) != p || p.Stage != sent:
		return
	case errors.Is(err, agent.ErrNotNow):
		p.Stage = queued
		t.retryAt = t.now.Add(retryAfter)
		t.dirty = true
	case refused:
		p.Stage = queued
		t.failPrompt(p, "agent_refused", refusal.Error())
	}
	t.look()
}

// halter returns how the terminal's turn can be interrupted, or nil.
func (t *thread) halter() func(context.Context) error {
	if line := t.line(); line != nil {
		return line.Interrupt
	}
	if d := t.firstDialog(); d != nil {
		return func(context.Context) error { return d.Answer(agent.Answer{Decision: protocol.DecisionCancel}) }
	}
	return nil
}

// interruptTerminal ends one turn of a held session.
func (k *task) interruptTerminal(ctx context.Context, t *thread, turnID string) (protocol.Outcome, error) {
	over := func() bool { return !t.turnRuns() || t.Turn.ID != turnID }
	t.awaitFor(ctx, speakWithin, func() bool { return !t.joining })
	var halt func(context.Context) error
	outcome := host.Completed()
	err := k.locked(t, func(notes *host.Notes) { notes.TurnID = turnID }, func() error {
		t.look()
		if over() {
			return nil
		}
		halt = t.halter()
		if halt == nil {
			outcome = host.Failed(codeHeld, "This turn runs in a terminal, and can be interrupted only there.")
		} else {
			t.haltedTurn = turnID
		}
		return nil
	})
	if halt == nil || err != nil {
		return outcome, err
	}
	speaking, cancel := context.WithTimeout(ctx, speakWithin)
	defer cancel()
	err = halt(speaking)
	t.host.Nudge()
	if !t.awaitFor(ctx, endWithin, over) {
		return host.Unknown("The terminal was told to interrupt its turn, which has not ended."), nil
	}
	if err != nil {
		t.host.Log.Debug("A turn ended, though its interrupt failed.", "error", err)
	}
	return outcome, nil
}
