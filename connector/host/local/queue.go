package local

import (
	"slices"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/store"
	"agentcontroller/shared/protocol"
)

const (
	maxQueued = 250
	// longestWait is the longest that the gateway too keeps a prompt.
	longestWait = 24 * time.Hour
)

// How far a prompt has come.
const (
	queued = "queued"
	// sent is in the keeper's record, and never sent again unless the agent's own history lacks it.
	sent  = "sent"
	taken = "taken"
)

// prompt is one that has not ended. The agent gets one at a time, since agents' own queues merge, steer or cancel.
type prompt struct {
	MessageID string `json:"messageId"`
	Stage     string `json:"stage"`
	// RuntimeMode and InteractionMode, if set, become the thread's when its turn begins.
	RuntimeMode     string `json:"runtimeMode,omitempty"`
	InteractionMode string `json:"interactionMode,omitempty"`
	// Steer asks that it join the running turn, SentAsSteer says that it was last sent to, and Steered that it has.
	Steer       bool      `json:"steer,omitempty"`
	SentAsSteer bool      `json:"sentAsSteer,omitempty"`
	Steered     bool      `json:"steered,omitempty"`
	QueuedAt    time.Time `json:"queuedAt"`
	// TypedAt is when it was sent to a terminal, and ByKeys is true if that keeps no id of ours.
	TypedAt time.Time `json:"typedAt,omitzero"`
	ByKeys  bool      `json:"byKeys,omitempty"`
	// guard says how far BeforeTurn has come.
	guard string
}

func (p *prompt) on(settings agent.Settings) agent.Settings {
	if p.RuntimeMode != "" {
		settings.RuntimeMode = p.RuntimeMode
	}
	if p.InteractionMode != "" {
		settings.InteractionMode = p.InteractionMode
	}
	return settings
}

// settingsAfterQueue is what a prompt that joins the queue now will find.
func (t *thread) settingsAfterQueue() agent.Settings {
	settings := t.Settings
	for _, p := range t.at(queued) {
		settings = p.on(settings)
	}
	return settings
}

func (t *thread) at(stage string) []*prompt {
	return slices.DeleteFunc(slices.Clone(t.Prompts), func(p *prompt) bool { return p.Stage != stage })
}

func (t *thread) prompt(messageID string) *prompt {
	for _, p := range t.Prompts {
		if p.MessageID == messageID {
			return p
		}
	}
	return nil
}

// has reports whether a prompt has ever joined the queue.
func (t *thread) has(messageID string) (bool, error) {
	if _, ended := t.unsaved.Ends[messageID]; ended || t.prompt(messageID) != nil {
		return true, nil
	}
	_, ended, err := t.host.store.Ending(messageID)
	return ended, err
}

// enqueue stores a prompt, with whatever else has changed. A repeat changes nothing.
func (t *thread) enqueue(p prompt, body agent.Prompt) error {
	if known, err := t.has(body.MessageID); known || err != nil {
		return err
	}
	p.MessageID = body.MessageID
	p.Stage = queued
	p.QueuedAt = t.now
	t.Prompts = append(t.Prompts, &p)
	t.unsaved.Prompts[p.MessageID] = &body
	t.touch()
	err := t.save()
	if err != nil {
		t.remove(&p)
	}
	return err
}

func (t *thread) remove(p *prompt) {
	t.Prompts = slices.DeleteFunc(t.Prompts, func(other *prompt) bool { return other == p })
	t.unsaved.Prompts[p.MessageID] = nil
	t.touch()
}

// endPrompt gives a prompt its final fate.
func (t *thread) endPrompt(p *prompt, fate host.Fate) {
	end := store.Ending{Status: fate.Status, Code: fate.Code, Detail: fate.Detail, Dequeued: p.Stage == queued, Steered: p.Steered, At: t.now}
	if p.Stage == taken {
		end.ReplyID = t.Turn.ReplyID
	} else {
		end.Untaken = true
	}
	t.unsaved.Ends[p.MessageID] = end
	t.remove(p)
}

// failPrompt ends a prompt that the agent never had, and shows why on the thread.
func (t *thread) failPrompt(p *prompt, code, cause string) {
	cause = host.Start(cause, host.MaxErrorBytes)
	if !t.turnRuns() {
		t.Turn = &turn{ID: p.MessageID, State: protocol.TurnError, Origin: protocol.Origin(p.MessageID), Cause: cause}
	}
	t.Step(agent.Step{ID: "error_" + p.MessageID, Kind: protocol.EntryError, Text: cause})
	t.endPrompt(p, host.Fate{Status: protocol.StatusFailed, Code: code, Detail: cause})
}

func cancelled(code string) host.Fate { return host.Fate{Status: protocol.StatusCancelled, Code: code} }

// advance takes the next step that is due, and reports whether there was one.
func (t *thread) advance() bool {
	if t.Run != nil && (t.process == nil || t.Run.Ending != "" || t.process.lost) {
		return false
	}
	if t.process != nil {
		if refusal := t.host.agents.Refusal(t.Agent, t.Settings); refusal != nil && t.Settings.RuntimeMode == protocol.ModeFullAccess {
			t.endProcess(failing, refusal.Detail)
			return false
		}
		if frame := t.process.session.Owed(); frame != nil {
			return t.send("", frame)
		}
	}
	if len(t.Prompts) > 0 && !t.turnRuns() && len(t.at(sent)) == 0 && (t.process == nil || !t.awaitsGuard(t.Prompts[0])) {
		t.look() // before each prompt, since Claude Code has no lock
	}
	switch {
	case t.heldElsewhere():
		return t.advanceInTerminal()
	case t.hold != nil, t.Run == nil && (t.turnRuns() || len(t.at(sent)) > 0 || t.now.Before(t.reservedUntil)):
		return false
	case t.turnRuns() || len(t.at(sent)) > 0:
		return t.steer()
	}
	var next *prompt
	if len(t.Prompts) > 0 {
		next = t.Prompts[0]
		if !t.admit(next) {
			return true
		}
		t.guarded(next) // while the agent starts
	}
	if t.process == nil {
		return next != nil && t.start(next)
	}
	return t.prepare(next)
}

// admit gives the thread the modes of the prompt whose turn has come, or ends that prompt.
func (t *thread) admit(p *prompt) bool {
	settings := p.on(t.Settings)
	if refusal := t.host.agents.Refusal(t.Agent, settings); refusal != nil {
		t.failPrompt(p, refusal.Code, refusal.Detail)
		return false
	}
	if t.expire(p) {
		return false
	}
	if settings != t.Settings {
		t.Settings = settings
		t.touch()
	}
	return true
}

// expire ends a prompt that has waited too long, and reports whether it has.
func (t *thread) expire(p *prompt) bool {
	late := t.now.Sub(p.QueuedAt) > longestWait
	if late {
		t.failPrompt(p, "request_deadline", "A prompt waited for more than 24 hours, and did not run.")
	}
	return late
}

// prepare brings the agent to the thread's settings, and then gives it the next prompt, if there is one.
func (t *thread) prepare(next *prompt) bool {
	step := t.process.session.Prepare(t.Settings)
	t.process.ready = step.Ready
	switch {
	case step.Failure != "":
		t.endProcess(failing, step.Failure)
	case step.Restart && t.Run.Launch.Settings == t.Settings && !t.Run.Worked:
		t.endProcess(failing, "The agent cannot run with this thread's settings.")
	case step.Restart && slices.ContainsFunc(t.Subtasks, host.Subtask.Active):
		t.endProcess(stopping, "") // retiring would leave its commands running, with nobody to follow them
	case step.Restart:
		t.endProcess(retiring, "")
	case step.Model != "":
		t.Settings.Model = step.Model
		t.touch()
		return true
	case step.Send != nil:
		return t.send("", step.Send)
	case step.Ready && next != nil && t.guarded(next):
		return t.sendPrompt(next, func(body agent.Prompt) agent.Frame { return t.process.session.Prompt(body, t.Settings) })
	}
	return false
}

// steer sends a prompt into the running turn, if that turn is in the modes that the prompt asks for.
func (t *thread) steer() bool {
	if !t.turnRuns() || t.Run.Interrupted {
		return false
	}
	for _, p := range t.at(queued) {
		if p.Steer && p.on(t.Settings) == t.Settings {
			p.Steer = false // if it cannot join, it waits its turn
			return t.sendPrompt(p, t.process.session.Steer)
		}
	}
	return false
}

// bodyOf ends a prompt that cannot be read back.
func (t *thread) bodyOf(p *prompt) (_ agent.Prompt, read bool) {
	body, err := t.host.store.Prompt(t.ID, p.MessageID)
	if err != nil {
		t.failPrompt(p, "prompt_unreadable", "A prompt could not be read back on this machine, and did not run: "+err.Error())
	}
	return body, err == nil
}

func (t *thread) sendPrompt(p *prompt, frameOf func(agent.Prompt) agent.Frame) bool {
	body, read := t.bodyOf(p)
	if !read {
		return true
	}
	frame := frameOf(body)
	return frame == nil || t.send(promptTag+p.MessageID, frame)
}

// stop cancels the prompts that wait, closes the cards, and ends the agent with all that it has started.
func (t *thread) stop() {
	for _, p := range t.at(queued) {
		t.endPrompt(p, cancelled(protocol.WithdrawnByStop))
	}
	t.closeCards(func(c card) bool { return !c.Theirs || t.Archived })
	t.Stopped = t.Run != nil || (t.hold == nil && !t.turnRuns())
	t.touch()
	t.endProcess(stopping, "")
}
