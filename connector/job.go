package connector

import (
	"context"
	"errors"
	"time"

	"agentcontroller/connector/journal"
	"agentcontroller/connector/t3"
	"agentcontroller/shared/protocol"
)

// errAgain asks for another attempt at once, because things have changed.
var errAgain = errors.New("try again")

// job is one request in hand.
type job struct {
	*executor
	request protocol.Request
	// nudged wakes a job that waits, after it has been withdrawn.
	nudged chan struct{}
	done   chan struct{}
	// sending is full from the last check of a prompt until T3 has answered, so that a stop cannot slip between.
	sending chan struct{}
	// obstacle is why it has not started yet.
	obstacle    string
	cannotSteer bool
	lookedAgain bool
	// attachments is a prompt's pictures, as the session attachedFor wants them.
	attachments []any
	attachedFor *t3.Session
	// sequence is T3's receipt for a prompt. After a restart it is 0, which any later reading of the thread has passed.
	sequence int64
}

func (j *job) step() t3.Step {
	return t3.Step{CommandID: protocol.T3CommandID(j.request.RequestID), ThreadID: j.request.ThreadID}
}

func (j *job) late() bool {
	return !j.request.DeadlineAt.IsZero() && !j.link.Now().Before(j.request.DeadlineAt)
}

func (j *job) note(change func(*journal.Entry)) (journal.Entry, error) {
	return j.journal.Update(func(e *journal.Entry) {
		e.ThreadID, e.TraceID = j.request.ThreadID, j.request.TraceID
		change(e)
	}, j.request.RequestID)
}

// trace logs a step under the id that the gateway's log has for the command.
func (j *job) trace(message string, fields ...any) {
	j.Log.Info(message, append(fields, "command", j.request.RequestID, "requestId", j.request.TraceID)...)
}

// run makes attempts until one gives a final outcome. An error means that
// nothing is known yet, and is never reported.
func (j *job) run(ctx context.Context) {
	j.trace("A command has arrived.", "method", j.request.Method)
	for ctx.Err() == nil {
		outcome, err := j.attempt(ctx)
		if err == nil {
			outcome.RequestID = j.request.RequestID
			_, err = j.note(func(e *journal.Entry) { e.Outcome = &outcome })
		}
		switch {
		case err == nil:
			j.trace("A command has an outcome.", "status", outcome.Status, "code", outcome.Code)
			if j.report(outcome); outcome.Final() {
				return
			}
		case errors.Is(err, errAgain) || ctx.Err() != nil:
		default:
			j.obstacle = err.Error()
			j.Log.Debug("An attempt failed.", "request", j.request.RequestID, "error", err)
			_, changed := j.workspace.current()
			select {
			case <-j.Clock.After(retryAfter):
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

func (j *job) attempt(ctx context.Context) (protocol.Outcome, error) {
	entry, err := j.journal.Get(j.request.RequestID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if outcome, over := j.neverToStart(entry); over && !entry.Begun {
		return outcome, nil
	}
	session, changed := j.workspace.current()
	if session == nil {
		j.obstacle = j.workspace.trouble()
		return protocol.Outcome{}, j.wait(ctx, closing(changed))
	}
	outcome, err := j.perform(ctx, session, entry)
	switch refusal, refused := errors.AsType[*t3.Refusal](err); {
	case entry.Begun && errors.Is(err, t3.ErrNoThread):
		return unknown("Its thread was archived or deleted before we could see whether T3 Code had it."), nil
	case errors.Is(err, t3.ErrNoThread):
		return failed(protocol.CodeNoThread, err.Error()+"."), nil
	case refused && entry.Outcome == nil && !entry.Begun:
		return failed("t3_rpc_rejected", refusal.Error()), nil
	default:
		return outcome, err
	}
}

func (j *job) perform(ctx context.Context, session *t3.Session, entry journal.Entry) (protocol.Outcome, error) {
	switch j.request.Method {
	case protocol.MethodPrompt:
		if entry.Outcome != nil {
			return j.awaitTurn(ctx, session, entry)
		}
		return j.prompt(ctx, session, entry)
	case protocol.MethodApproval, protocol.MethodAnswer:
		return j.respond(ctx, session, entry)
	case protocol.MethodInterrupt, protocol.MethodStop:
		return j.halt(ctx, session, entry)
	case protocol.MethodCreate, protocol.MethodRename, protocol.MethodArchive, protocol.MethodDelete:
		return j.manage(ctx, session, entry)
	case protocol.MethodSettings:
		return j.changeSettings(ctx, session, entry)
	case protocol.MethodTerminal:
		return j.terminal(ctx, session, entry)
	default:
		return failed("unsupported_method", "This connector is older than its gateway. Update agentctl on the laptop."), nil
	}
}

// neverToStart returns the outcome of a request that T3 must not get any more.
func (j *job) neverToStart(entry journal.Entry) (protocol.Outcome, bool) {
	if entry.Withdrawn != "" {
		return protocol.Outcome{Status: protocol.StatusCancelled, Code: entry.Withdrawn}, true
	}
	detail := "It could not be delivered before its deadline, and did not run."
	if j.obstacle != "" {
		detail += " " + j.obstacle
	}
	return failed("request_deadline", detail), j.late()
}

// wait runs a wait that also ends at the deadline or with a nudge, and asks for another attempt.
func (j *job) wait(ctx context.Context, until func(context.Context) error) error {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	// Timers stand still while the laptop sleeps, so a long one is taken in parts.
	longest := time.Minute
	if left := j.request.DeadlineAt.Sub(j.link.Now()); left > 0 {
		longest = min(longest, left)
	} else if !j.request.DeadlineAt.IsZero() {
		longest = retryAfter
	}
	defer j.Clock.AfterFunc(longest, cancel).Stop()
	go j.onNudge(waiting, cancel)
	if err := until(waiting); err != nil && waiting.Err() == nil {
		return err
	}
	return errAgain
}

func (j *job) onNudge(ctx context.Context, wake func()) {
	select {
	case <-j.nudged:
		wake()
	case <-ctx.Done():
	}
}

// closing is a wait for a channel to close.
func closing(event <-chan struct{}) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-event:
		case <-ctx.Done():
		}
		return nil
	}
}

func (j *job) payload(ctx context.Context) (protocol.Payload, error) {
	j.mu.Lock()
	address := j.request.PayloadURL
	j.mu.Unlock()
	if address == "" {
		return j.request.Payload, nil
	}
	return j.gateway.Payload(ctx, address)
}

func failed(code, detail string) protocol.Outcome {
	return protocol.Outcome{Status: protocol.StatusFailed, Code: code, Detail: detail}
}

func unknown(detail string) protocol.Outcome {
	return protocol.Outcome{Status: protocol.StatusUnknown, Code: "outcome_unknown", Detail: detail}
}

// verdict turns T3's answer to a request's main step into its outcome.
func verdict(err error) (protocol.Outcome, error) {
	if refusal, refused := errors.AsType[*t3.Refusal](err); refused {
		return failed("t3_rpc_rejected", refusal.Error()), nil
	}
	return protocol.Outcome{Status: protocol.StatusCompleted, Accepted: true}, err
}
