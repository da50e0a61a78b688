package local

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// The requests that a terminal shows too. Nobody refuses a late answer, so we go by what the agent then does.

const (
	// showWithin is how long a terminal takes to put up a dialog, or to take one down.
	showWithin = 700 * time.Millisecond
	// returnWithin is how long a card waits for its hook or line, after either or the connector has gone.
	returnWithin = 3 * time.Second
	// A refusal shows at once in what the agent does, but consent may not. So no word on the one is doubt, and on the other assent.
	assentWithin = 700 * time.Millisecond
	doubtAfter   = 5 * time.Second
	peekEvery    = 25 * time.Millisecond

	maxDialogs    = 64
	maxRemembered = 64

	requestTerminal = "terminal"
)

type dialogs struct {
	// open has the means to answer each card, by its request's id.
	open  map[string]*dialog
	guest *guest
	// Until graceUntil, a card may still get its means back, and the session's status may lag.
	graceUntil time.Time
	// decidedSteps and lostRequests have the latest ids that were decided, and that the keyboard answered.
	decidedSteps, lostRequests []string
	// haltedTurn is the last that we have interrupted.
	haltedTurn string
}

type dialog struct {
	agent.Dialog
	// release lets go of what waits for our answer.
	release  func()
	openedAt time.Time
	// seen is true once the terminal has said that it waits.
	seen bool
	// given is our answer, and verdict the one that the agent has acted on.
	given   *agent.Answer
	verdict *agent.Verdict
}

func remember(ids []string, id string) []string {
	return append(ids[max(len(ids)-maxRemembered, 0):], strings.Clone(id))
}

func subjectOf(kind, text string) string {
	if text == "" {
		return ""
	}
	return protocol.Key(kind, text)
}

// Hook shows a request of a terminal's as a card, until it is answered anywhere or ctx ends. It returns at once for any other.
// One that comes again was first told to an earlier connector.
func (h *Host) Hook(ctx context.Context, id string, again bool, input gjson.Result, reply func(agent.Frame) error) {
	for _, w := range h.watchers() {
		hooked, has := w.(agent.Hooked)
		if !has {
			continue
		}
		sessionID, asked, ok := hooked.Hook(input, reply)
		if !ok {
			continue
		}
		asked.RequestID = id
		if t := h.awaitTerminal(ctx, w, sessionID); t != nil {
			t.holdHook(ctx, asked, again)
		}
	}
}

// awaitTerminal returns the thread of a session that a terminal holds, or nil. A new session's file is written a little late.
func (h *Host) awaitTerminal(ctx context.Context, w watcher, sessionID string) *thread {
	holds := w.Holds()
	at := slices.IndexFunc(holds, func(hold agent.Hold) bool { return hold.SessionID == sessionID && hold.InTerminal })
	if at < 0 {
		return nil
	}
	h.mu.Lock()
	known := h.bySession[sessionKey{w.ID(), sessionID}]
	h.mu.Unlock()
	if _, shared := h.locate(holds[at].Folder); known != nil || !shared {
		return known
	}
	for deadline := h.Clock.Now().Add(returnWithin); ctx.Err() == nil && h.Clock.Now().Before(deadline); h.Clock.Sleep(peekEvery) {
		if t := h.threadOfHold(w, holds[at]); t != nil {
			return t
		}
	}
	return nil
}

// holdHook takes the lock, and returns once the hook can go.
func (t *thread) holdHook(ctx context.Context, asked agent.Dialog, again bool) {
	ctx, release := context.WithCancel(ctx)
	defer release()
	t.lock()
	t.look()
	t.unlock()
	t.awaitFor(ctx, endWithin, func() bool { return t.hold == nil || t.Run == nil })

	t.lock()
	var d *dialog
	if c := t.card(asked.RequestID); !t.gone && t.heldElsewhere() && (c != nil) == again {
		d = t.openDialog(asked, release)
		t.saveOrWarn() // before it is shown, or a restart would make a second card of it
	}
	t.unlock()
	if d == nil {
		return
	}
	t.host.Nudge()
	<-ctx.Done()

	t.lock()
	defer t.unlock()
	if t.open[asked.RequestID] == d && d.given == nil {
		t.orphan(asked.RequestID)
	}
}

// openDialog also gives a stored card its means back. It returns nil if there is no room.
func (t *thread) openDialog(asked agent.Dialog, release func()) *dialog {
	if len(t.open) >= maxDialogs || t.strayed {
		return nil
	}
	t.Archived = false
	asked.Attended, _ = t.typedWithin(typingFor)
	t.openCard(card{Blocker: asked.Blocker, Theirs: true, Subject: subjectOf(asked.Step.Kind, asked.Step.Text)})
	if asked.Answer == nil {
		return nil
	}
	t.leaveToTerminal(asked.RequestID, false)
	d := &dialog{Dialog: asked, release: release, openedAt: t.now}
	t.open[asked.RequestID] = d
	return d
}

// firstDialog returns one whose turn a cancel would end, or nil.
func (t *thread) firstDialog() *dialog {
	for _, c := range t.Cards {
		if d := t.open[c.RequestID]; d != nil && !d.MayHide && d.given == nil {
			return d
		}
	}
	return nil
}

// orphan gives up the means to answer a card. The session's status will say whether it still waits.
func (t *thread) orphan(requestID string) {
	if d := t.open[requestID]; d != nil {
		d.release()
		delete(t.open, requestID)
		t.graceUntil = t.now.Add(showWithin)
	}
}

func (t *thread) leaveToTerminal(requestID string, only bool) {
	for i, c := range t.Cards {
		if c.RequestID == requestID && c.OnlyInTerminal != only {
			t.Cards[i].OnlyInTerminal = only
			t.touch()
		}
	}
}

func (t *thread) closeInTerminal(requestID string) {
	if t.card(requestID) == nil {
		return
	}
	byUser := t.Turn == nil || t.Turn.ID != t.haltedTurn
	t.Close(requestID, byUser)
	t.closed[len(t.closed)-1].InTerminal = byUser
	t.lostRequests = remember(t.lostRequests, requestID)
}

// decided finds the card of a step by what it does, since a request does not name its step.
func (t *thread) decided(step agent.Step, verdict agent.Verdict) {
	if slices.Contains(t.decidedSteps, step.ID) {
		return
	}
	t.decidedSteps = remember(t.decidedSteps, step.ID)
	asked := slices.DeleteFunc(slices.Clone(t.Cards), func(c card) bool {
		// All that is read after our answer is newer than its card, even if the clock has been set back.
		answered := t.open[c.RequestID] != nil && t.open[c.RequestID].given != nil
		return !c.Theirs || (c.RequestedAt > stamp(t.now) && !answered)
	})
	if len(asked) == 0 {
		return
	}
	subject := subjectOf(step.Kind, step.Text)
	if e := t.find(step.ID); e != nil && subject == "" {
		subject = subjectOf(e.Kind, e.WholeText())
	}
	at := slices.IndexFunc(asked, func(c card) bool { return subject != "" && c.Subject == subject })
	// An agent may reword a step as it asks. What a person has decided was asked, though.
	if at < 0 && len(asked) == 1 && (verdict.AtKeyboard || verdict.ByHook) {
		at = 0
	}
	if at < 0 {
		return
	}
	if d := t.open[asked[at].RequestID]; d != nil && d.given != nil {
		d.verdict = &verdict
	} else if !verdict.ByHook {
		t.closeInTerminal(asked[at].RequestID)
	}
}

// reviewDialogs holds the cards against what the session says that it does.
func (t *thread) reviewDialogs() {
	waits := t.hold.Status == agent.Waiting || (t.hold.Status == agent.InMenu && t.turnRuns())
	settled := !t.now.Before(t.graceUntil) && !t.joining
	anyOpen := false
	for _, c := range slices.Clone(t.Cards) {
		if !c.Theirs {
			continue
		}
		anyOpen = true
		switch d := t.open[c.RequestID]; {
		case d != nil:
			t.reviewDialog(d, waits)
		case !settled, c.OnlyInTerminal && t.joined != nil && t.turnRuns():
		case t.hold.Status == "":
			t.Close(c.RequestID, false)
		case waits:
			t.leaveToTerminal(c.RequestID, true)
		default:
			t.closeInTerminal(c.RequestID)
		}
	}
	unheardOf := waits && !anyOpen && settled && t.since(t.hold.Since) > showWithin
	if unheardOf && (!t.Archived || t.hold.Since.After(t.UpdatedAt)) {
		t.openDialog(t.guessDialog(), nil)
	}
}

func (t *thread) reviewDialog(d *dialog, waits bool) {
	age := t.now.Sub(d.openedAt)
	switch {
	case d.given != nil || t.hold.Status == "":
	case waits:
		d.seen = d.seen || t.hold.Since.After(d.openedAt) || age > showWithin
	case d.MayHide:
		// While we hold it, the terminal shows nothing. Where keys cannot be seen, someone may be there.
		if present, known := t.typedWithin(presentFor); (present || !known) && age > showWithin {
			t.orphan(d.RequestID)
		}
	case d.seen, t.hold.Status == agent.Idle && t.hold.Since.After(d.openedAt):
		t.closeInTerminal(d.RequestID)
	}
}

// guessDialog stands for a request that no hook has told of. It names the step that waits, if only one can be meant.
func (t *thread) guessDialog() agent.Dialog {
	guess := agent.Dialog{Blocker: protocol.Blocker{
		Kind: protocol.BlockerApproval, RequestID: fmt.Sprint("dialog_", t.now.UnixMilli()), RequestKind: requestTerminal, OnlyInTerminal: true,
	}}
	if hooked, has := t.watcher().(agent.Hooked); has {
		guess.Summary = hooked.Advice()
	}
	steps := slices.DeleteFunc(slices.Clone(t.Unfinished), func(id string) bool {
		e := t.find(id)
		return e == nil || e.Background
	})
	if len(steps) == 1 && !slices.ContainsFunc(t.Subtasks, host.Subtask.Active) {
		e := t.find(steps[0])
		guess.Step = agent.Step{Kind: e.Kind, Text: e.WholeText()}
		guess.Detail = guess.Step.Text
		if e.Kind == protocol.EntryCommand {
			guess.RequestKind = protocol.RequestCommand
			guess.Folder = t.File.Folder
		}
	}
	return guess
}

func answeredInTerminal() protocol.Outcome {
	return host.Failed("answered_in_terminal", "This was answered in the terminal first, so this answer did not count.")
}

// answerDialog passes an answer on, and then sees whether it came first. One that is tried again may have counted already, unless its hook still waits.
func (k *task) answerDialog(ctx context.Context, t *thread, given agent.Answer, again bool) (protocol.Outcome, error) {
	id := k.Payload.RequestID
	t.awaitFor(ctx, speakWithin, func() bool { return t.open[id] != nil || t.card(id) == nil || t.card(id).OnlyInTerminal })
	outcome := host.RequestClosed()
	var d *dialog
	var subject string
	err := k.locked(t, func(notes *host.Notes) { notes.ToTerminal = true }, func() error {
		t.look()
		given.Settings = t.Settings
		open := t.open[id]
		switch c := t.card(id); {
		case slices.Contains(t.lostRequests, id):
			outcome = answeredInTerminal()
		case c == nil:
		case open != nil && open.given == nil && open.Answer(given) == nil:
			d = open
			d.given = &given
			subject = c.Subject
		default:
			t.orphan(id)
			outcome = host.Failed("answer_in_terminal", "This can now be answered only in its terminal.")
		}
		return nil
	})
	if d == nil && err == nil && again {
		return host.Unknown("It was cut off as it went to the terminal, which may have taken it."), nil
	}
	if d == nil || err != nil {
		return outcome, err
	}
	allows := d.Kind == protocol.BlockerQuestion || given.Decision == protocol.DecisionAccept || given.Decision == protocol.DecisionAcceptForSession
	canTell := subject != "" && !d.MayHide
	if canTell {
		t.awaitVerdict(ctx, d, allows)
	}

	t.lock()
	defer t.unlock()
	switch v := d.verdict; {
	case v != nil && (v.Allowed != allows || (v.AtKeyboard && d.Kind == protocol.BlockerQuestion)):
		t.closeInTerminal(id)
		return answeredInTerminal(), nil
	case v == nil && canTell && !allows:
		t.Close(id, false)
		return host.Unknown("The terminal may have been answered first: the agent has not shown that it took this answer."), nil
	}
	t.Close(id, true)
	t.noteAnswer(k.ID)
	if err := k.passNote(t, given.Message, t.joined == nil); err != nil {
		return outcome, err
	}
	return host.Completed(), t.save()
}

// awaitVerdict takes the lock again and again, until the agent has acted on some answer, or has had time to.
func (t *thread) awaitVerdict(ctx context.Context, d *dialog, allows bool) {
	limit := doubtAfter
	if allows {
		limit = assentWithin
	}
	deadline := t.host.Clock.Now().Add(limit)
	for ctx.Err() == nil && t.host.Clock.Now().Before(deadline) {
		t.host.Nudge()
		if t.awaitFor(ctx, peekEvery, func() bool { return d.verdict != nil || t.open[d.RequestID] != d }) {
			return
		}
	}
}
