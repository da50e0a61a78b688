package connector

import (
	"context"
	"errors"
	"time"

	"agentcontroller/connector/journal"
	"agentcontroller/connector/t3"
	"agentcontroller/shared/protocol"
)

// t3Backlog is how long T3 may take to record a command whose socket has closed.
const t3Backlog = 10 * time.Second

func (j *job) messageID() string { return protocol.MessageID(j.request.RequestID) }

func dispatched(entry journal.Entry) protocol.Outcome {
	return protocol.Outcome{
		Status: protocol.StatusDispatched, Accepted: true, Steered: entry.Steered,
		RuntimeMode: entry.Mode, PreviousRuntimeMode: entry.PreviousMode, InteractionMode: entry.Interaction,
	}
}

// prompt gives T3 the message, in the mode that was asked for.
func (j *job) prompt(ctx context.Context, session *t3.Session, entry journal.Entry) (protocol.Outcome, error) {
	threadID := j.request.ThreadID
	if entry.Begun {
		if sent, err := session.Has(ctx, threadID, j.messageID()); sent || err != nil {
			return dispatched(entry), err
		}
		if outcome, over := j.neverToStart(entry); over {
			return outcome, j.outwaitBacklog(ctx)
		}
	}
	payload, err := j.payload(ctx)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if payload.Thread.ProjectID != "" && !entry.Begun && !j.late() {
		if err := session.Create(ctx, j.step(), payload.Thread); err != nil {
			return protocol.Outcome{}, err
		}
	}
	view, err := session.Look(ctx, threadID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	// Anything but an express keep gets the safe mode.
	mode := protocol.ModeApprovalRequired
	if payload.RuntimeMode == protocol.ModeKeep {
		mode = view.RuntimeMode
	}
	if view.Busy && (!view.TakesQueue || (view.ModeFixed && mode != view.RuntimeMode)) {
		return protocol.Outcome{}, j.outwaitTurn(ctx, session, view)
	}
	if earlier := j.turnBeingWatched(); earlier != nil && !view.TakesQueue {
		// Protocol 1 forgets how a turn ended as soon as the next begins.
		return protocol.Outcome{}, j.wait(ctx, closing(earlier.done))
	}
	if len(j.pictures()) > 0 && j.attachedFor != session {
		return j.attach(ctx, session)
	}
	steer := payload.Steer && !j.cannotSteer && view.CanSteer() && (payload.RuntimeMode == protocol.ModeKeep || j.turnAsksFirst(view))
	return j.send(ctx, session, view, payload.Text, mode, steer)
}

// outwaitBacklog asks for a second look before we say that a prompt which was sent did not run.
func (j *job) outwaitBacklog(ctx context.Context) error {
	if j.lookedAgain {
		return nil
	}
	select {
	case <-j.Clock.After(t3Backlog):
	case <-ctx.Done():
	}
	j.lookedAgain = true
	return errAgain
}

func (j *job) outwaitTurn(ctx context.Context, session *t3.Session, busy t3.View) error {
	j.obstacle = "The thread was busy with another turn."
	return j.wait(ctx, func(ctx context.Context) error { return session.AwaitIdle(ctx, j.request.ThreadID, busy.Sequence) })
}

// turnAsksFirst reports whether the running turn is in approval-required. The
// thread may be so only since another prompt of ours set it, to wait behind that turn.
func (j *job) turnAsksFirst(view t3.View) bool {
	for _, other := range append(j.jobsOn(j.request.ThreadID, j), j) {
		if entry, err := j.journal.Get(other.request.RequestID); err != nil || entry.PreviousMode != "" {
			return false
		}
	}
	return view.RuntimeMode == protocol.ModeApprovalRequired
}

// turnBeingWatched returns a prompt on the same thread that T3 has, and whose end is not yet known.
func (j *job) turnBeingWatched() *job {
	for _, other := range j.jobsOn(j.request.ThreadID, j) {
		if entry, err := j.journal.Get(other.request.RequestID); err == nil && entry.Outcome != nil && !entry.Outcome.Final() {
			return other
		}
	}
	return nil
}

func (j *job) send(ctx context.Context, session *t3.Session, view t3.View, text, mode string, steer bool) (protocol.Outcome, error) {
	j.sending <- struct{}{}
	defer func() { <-j.sending }()
	sentBefore := false
	entry, err := j.note(func(e *journal.Entry) {
		sentBefore = e.Begun
		if e.Begun, e.Mode, e.Interaction, e.Steered = true, mode, view.InteractionMode, steer; mode != view.RuntimeMode {
			e.PreviousMode = view.RuntimeMode
		}
	})
	if err != nil {
		return protocol.Outcome{}, err
	}
	if outcome, over := j.neverToStart(entry); over && sentBefore {
		return protocol.Outcome{}, errAgain
	} else if over {
		return outcome, nil
	}
	j.lookedAgain = false
	if mode != view.RuntimeMode {
		if err := session.SetMode(ctx, j.step(), view, mode); err != nil {
			return verdict(err)
		}
		view.RuntimeMode = mode
	}
	message := t3.Message{ID: j.messageID(), Text: text, Attachments: j.attachments}
	j.attachments, j.attachedFor = nil, nil // the job lasts as long as its turn
	if steer {
		j.sequence, err = session.Steer(ctx, j.step(), view, message)
	} else {
		j.sequence, err = session.Prompt(ctx, j.step(), view, message)
	}
	if _, refused := errors.AsType[*t3.Refusal](err); refused {
		// T3 has no error codes, so "failed" is checked against the thread itself.
		if sent, lookErr := session.Has(ctx, j.request.ThreadID, j.messageID()); lookErr != nil {
			return protocol.Outcome{}, errAgain
		} else if !sent && steer {
			j.cannotSteer = true // the turn has ended, or its agent takes no steering, so the prompt queues
			return protocol.Outcome{}, errAgain
		} else if !sent {
			return verdict(err)
		}
		err = nil
	}
	outcome := dispatched(entry)
	outcome.Waiting = view.Busy && !steer
	return outcome, err
}
