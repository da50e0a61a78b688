package local

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// takeWithin is how long a prompt with nothing before it waits for its agent, before it is reported as waiting in our queue.
const takeWithin = 20 * time.Second

// prompt puts a message in its thread's queue.
func (k *task) prompt(ctx context.Context, t *thread) (protocol.Outcome, error) {
	pictures, err := k.Pictures(ctx)
	if err != nil {
		return protocol.Outcome{}, err
	}
	wanted := prompt{Steer: k.Payload.Steer}
	t.mu.Lock()
	before := t.settingsAfterQueue()
	waiting := len(t.Prompts)
	if k.Payload.RuntimeMode != protocol.ModeKeep {
		wanted.RuntimeMode = k.ModeOn(before.RuntimeMode)
	}
	var refusedByTerminal *protocol.Outcome
	if t.heldElsewhere() {
		refusedByTerminal = t.terminalRefusal(&wanted)
	}
	t.mu.Unlock()
	settings := wanted.on(before)
	provider := k.host.agents.Provider(t.Agent)
	switch refusal := cmp.Or(refusedByTerminal, k.host.agents.Refusal(t.Agent, settings)); {
	case refusal != nil:
		return *refusal, nil
	case len(pictures) > 0 && provider.Capabilities != nil && !provider.Capabilities.Pictures:
		return host.Failed("attachment_unsupported", provider.DisplayName+" takes no pictures, so this prompt did not run."), nil
	case waiting >= maxQueued:
		return host.Failed("queue_full", fmt.Sprintf("This thread already has %d prompts waiting, which is the limit.", maxQueued)), nil
	}
	note := func(notes *host.Notes) {
		notes.Mode = settings.RuntimeMode
		notes.Interaction = settings.InteractionMode
		if settings != before {
			notes.PreviousMode = before.RuntimeMode
		}
	}
	body := agent.Prompt{MessageID: k.MessageID(), Text: k.Payload.Text, Pictures: pictures}
	if err := k.locked(t, note, func() error { return k.host.keep(t, t.enqueue(wanted, body)) }); err != nil {
		return protocol.Outcome{}, err
	}
	_ = k.Wait(ctx, "", func(ctx context.Context) error { // either way, it is in the queue
		t.awaitFor(ctx, takeWithin, func() bool {
			p := t.prompt(body.MessageID)
			return p == nil || p.Stage == taken || t.turnRuns() || t.Prompts[0] != p || (t.heldElsewhere() && t.told.Obstacle != "")
		})
		return nil
	})
	_, outcome, err := k.promptLanded()
	return outcome, err
}

func (k *task) promptLanded() (host.Landing, protocol.Outcome, error) {
	fate, found, err := k.fate()
	if err != nil || !found {
		return host.NotLanded, protocol.Outcome{}, err
	}
	progress, err := k.Journal()
	if fate.Dequeued && fate.Status == protocol.StatusFailed {
		return host.Landed, progress.LeftOn(host.Failed(fate.Code, fate.Detail), k.threadMode()), err
	}
	outcome := host.Dispatched(progress.Notes)
	outcome.Waiting = fate.Queued || fate.Dequeued || fate.Untaken
	outcome.Steered = fate.Steered
	return host.Landed, outcome, err
}

func (k *task) threadMode() string {
	t := k.host.thread(k.ThreadID)
	if t == nil {
		return ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Settings.RuntimeMode
}

// fate says where the prompt stands. An end counts only once it is stored, since a restart must find the same.
func (k *task) fate() (_ host.Fate, found bool, _ error) {
	if t := k.host.thread(k.ThreadID); t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		if p := t.prompt(k.MessageID()); p != nil {
			return p.fate(), true, nil
		}
		if _, unsaved := t.unsaved.Ends[k.MessageID()]; unsaved {
			if err := t.save(); err != nil {
				return host.Fate{}, false, err
			}
		}
	}
	if k.host.store == nil {
		return host.Fate{}, false, nil
	}
	end, found, err := k.host.store.Ending(k.MessageID())
	fate := host.Fate{Status: end.Status, Code: end.Code, Detail: end.Detail, Dequeued: end.Dequeued, Untaken: end.Untaken, Steered: end.Steered}
	if err != nil || end.ReplyID == "" {
		return fate, found, err
	}
	reply, err := k.host.store.Entry(k.ThreadID, end.ReplyID)
	if reply != nil && k.host.showsReplies(k.ThreadID) {
		fate.Reply = host.Reply(reply.ID, reply.Text, reply.CreatedAt, protocol.MaxResponseBytes)
	}
	return fate, found, err
}

// showsReplies is false once a thread's folder is no longer shared.
func (h *Host) showsReplies(threadID string) bool {
	t := h.thread(threadID)
	return t != nil && h.shares(t.Folder)
}

func (p *prompt) fate() host.Fate { return host.Fate{Queued: p.Stage != taken, Steered: p.Steered} }

// Follow implements host.Task.
func (k *task) Follow(ctx context.Context, news func(host.Fate) bool) (host.Fate, error) {
	if t := k.host.thread(k.ThreadID); t != nil {
		err := t.await(ctx, func() bool {
			p := t.prompt(k.MessageID())
			return p == nil || news(p.fate())
		})
		if err != nil {
			return host.Fate{}, err
		}
	}
	fate, found, err := k.fate()
	if err == nil && !found {
		return host.ThreadGone(), nil
	}
	return fate, err
}

// Withdraw implements host.Task.
func (k *task) Withdraw(context.Context) error {
	t := k.host.thread(k.ThreadID)
	if t == nil {
		return nil
	}
	t.lock()
	defer t.unlock()
	if p := t.prompt(k.MessageID()); p != nil && p.Stage == queued && !t.gone {
		t.endPrompt(p, cancelled(protocol.WithdrawnByOwner))
		return t.save()
	}
	return nil
}
