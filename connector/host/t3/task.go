package t3

import (
	"context"
	"errors"

	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/connector/host/t3/rpc"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// task is one operation on T3.
type task struct {
	*host.Operation
	host        *Host
	cannotSteer bool
	// attachments is a prompt's pictures, as the session attachedFor wants them.
	attachments []any
	attachedFor *Session
	// sequence is T3's receipt for a prompt. After a restart it is 0, which any later reading of the thread has passed.
	sequence int64
}

// Take implements host.Host.
func (h *Host) Take(op *host.Operation) host.Task { return &task{Operation: op, host: h} }

func (t *task) step() Step {
	return Step{CommandID: protocol.T3CommandID(t.ID), ThreadID: t.ThreadID}
}

// Do implements host.Task.
func (t *task) Do(ctx context.Context) (protocol.Outcome, error) {
	session, err := t.host.current()
	if err != nil {
		return protocol.Outcome{}, err
	}
	before, err := t.Journal()
	if err != nil {
		return protocol.Outcome{}, err
	}
	outcome, err := t.perform(ctx, session, before)
	if refusal, refused := errors.AsType[*rpc.Refusal](err); refused && !before.Begun {
		return rejected(refusal), nil
	}
	return outcome, err
}

func (t *task) perform(ctx context.Context, session *Session, before host.Progress) (protocol.Outcome, error) {
	switch t.Method {
	case protocol.MethodPrompt:
		return t.prompt(ctx, session, before.Begun)
	case protocol.MethodApproval, protocol.MethodAnswer:
		return t.respond(ctx, session, before.Begun)
	case protocol.MethodInterrupt, protocol.MethodStop:
		return t.halt(ctx, session, before)
	case protocol.MethodSettings:
		return t.changeSettings(ctx, session)
	case protocol.MethodUnarchive:
		return t.unarchive(ctx, session, before.Begun)
	case protocol.MethodTerminal:
		return t.terminal(ctx, session)
	default:
		return t.manage(ctx, session)
	}
}

// Landed implements host.Task. T3 de-duplicates all but what is typed into a terminal.
func (t *task) Landed(ctx context.Context) (host.Landing, protocol.Outcome, error) {
	switch t.Method {
	case protocol.MethodPrompt:
		return t.promptLanded(ctx)
	case protocol.MethodTerminal:
		return host.CannotTell, protocol.Outcome{}, nil
	default:
		return host.Repeatable, protocol.Outcome{}, nil
	}
}

func rejected(refusal *rpc.Refusal) protocol.Outcome {
	return host.Failed("t3_rpc_rejected", refusal.Error())
}

// verdict turns T3's answer to an operation's main step into its outcome.
func verdict(err error) (protocol.Outcome, error) {
	if refusal, refused := errors.AsType[*rpc.Refusal](err); refused {
		return rejected(refusal), nil
	}
	return host.Completed(), err
}

// respond answers an approval or a question.
func (t *task) respond(ctx context.Context, session *Session, begun bool) (protocol.Outcome, error) {
	answer := t.Payload
	mayBeDead := true
	// Protocol 1 accepts an answer to a dead request. Once begun, it may be our own answer that closed it.
	if !begun {
		view, err := session.Look(ctx, t.ThreadID)
		if !view.Waits(answer.RequestID) {
			return host.RequestClosed(), err
		}
		mayBeDead = view.MayBeDead(answer.RequestID)
	}
	outcome, err := verdict(t.Begin(nil, func() error {
		return session.Respond(ctx, t.step(), answer.RequestID, answer.Decision, answer.Answers)
	}))
	if outcome.Status == protocol.StatusFailed {
		// After any other failure the gateway brings the card back.
		if view, err := session.Look(ctx, t.ThreadID); !view.Waits(answer.RequestID) {
			return host.RequestClosed(), err
		}
	} else if err == nil && mayBeDead && session.foundNobody(ctx, t.ThreadID, answer.RequestID) {
		return host.RequestClosed(), nil
	}
	return outcome, err
}

// foundNobody waits a moment for T3 to say that an answer which it has taken was for a dead request.
func (s *Session) foundNobody(ctx context.Context, threadID, requestID string) (dead bool) {
	waiting, cancel := context.WithTimeout(ctx, settleWait)
	defer cancel()
	// Without that word in time, the answer counts as taken.
	_, _ = s.watch(waiting, threadID, func(_ dialect.Detail, view dialect.View) bool {
		dead = view.FoundNobody(requestID)
		return !view.Waits(requestID)
	})
	return dead
}

func (t *task) terminal(ctx context.Context, session *Session) (protocol.Outcome, error) {
	input := t.Payload
	if input.Cwd != "" {
		if err := session.OpenTerminal(ctx, t.ThreadID, input.TerminalID, input.Cwd); err != nil {
			return verdict(err)
		}
	}
	return verdict(t.Begin(nil, func() error { return session.WriteTerminal(ctx, t.ThreadID, input.TerminalID, input.Data) }))
}

// manage creates, renames, archives or deletes a thread.
func (t *task) manage(ctx context.Context, session *Session) (protocol.Outcome, error) {
	if t.Method == protocol.MethodDelete || t.Method == protocol.MethodArchive {
		// T3 itself judges a thread that it no longer lists.
		view, err := session.Look(ctx, t.ThreadID)
		if err == nil && !t.Over() {
			err = session.windDown(ctx, t.step(), view)
		}
		if err != nil && !errors.Is(err, host.ErrNoThread) {
			return protocol.Outcome{}, err
		}
	}
	return verdict(t.Begin(nil, func() error {
		switch t.Method {
		case protocol.MethodCreate:
			return session.Create(ctx, t.step(), t.Payload.Thread)
		case protocol.MethodRename:
			return session.Rename(ctx, t.step(), t.Payload.Thread.Title)
		case protocol.MethodArchive:
			return session.Archive(ctx, t.step())
		default:
			return session.Delete(ctx, t.step())
		}
	}))
}

// changeSettings sets a thread's modes and model, once that can disturb no earlier turn.
func (t *task) changeSettings(ctx context.Context, session *Session) (protocol.Outcome, error) {
	view, err := session.Look(ctx, t.ThreadID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	changes := view.Differing(t.Payload.Settings)
	if reason, err := session.ModelLock(ctx, view, changes.ModelSelection); reason != "" || err != nil {
		return host.Failed("model_locked", reason), err
	}
	if view.DisturbedBy(changes) {
		return protocol.Outcome{}, t.outwaitTurn(ctx, session, view)
	}
	return verdict(t.Begin(nil, func() error { return session.Apply(ctx, t.step(), view, changes) }))
}

func (t *task) outwaitTurn(ctx context.Context, session *Session, busy dialect.View) error {
	return t.Wait(ctx, host.BusyThread, func(ctx context.Context) error { return session.AwaitIdle(ctx, t.ThreadID, busy.Sequence) })
}
