package once

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentcontroller/connector/disk"
	"agentcontroller/connector/host"
	"agentcontroller/connector/journal"
	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
)

const retryAfter = time.Second

var methods = []string{
	protocol.MethodPrompt, protocol.MethodApproval, protocol.MethodAnswer, protocol.MethodInterrupt, protocol.MethodStop, protocol.MethodTerminal,
	protocol.MethodCreate, protocol.MethodRename, protocol.MethodArchive, protocol.MethodDelete, protocol.MethodSettings,
	protocol.MethodGit, protocol.MethodRestore, protocol.MethodUnarchive,
}

// request is one in hand.
type request struct {
	protocol.Request
	x         *Executor
	operation *host.Operation
	host      host.Host
	task      host.Task
	// nudged wakes a request that waits, after it has been withdrawn.
	nudged chan struct{}
	done   chan struct{}
	// sending is full while it is inside Begin.
	sending chan struct{}
	// obstacle is why it has not started yet.
	obstacle string
	patience patience
}

func (r *request) late() bool {
	return !r.DeadlineAt.IsZero() && !r.x.Link.Now().Before(r.DeadlineAt)
}

func (r *request) note(change func(*journal.Entry)) error {
	return r.x.Journal.Note(func(e *journal.Entry) {
		e.ThreadID = r.ThreadID
		e.TraceID = r.TraceID
		change(e)
	}, r.RequestID)
}

// storeOutcome may hold one in memory, unless it is a prompt's first. Once it has heard that, the gateway posts the prompt no more,
// and only the journal has the next connector follow it.
func (r *request) storeOutcome(outcome protocol.Outcome) error {
	store := func(e *journal.Entry) { e.Outcome = &outcome }
	entry, err := r.x.Journal.Get(r.RequestID)
	switch {
	case err != nil:
		return err
	case entry.Outcome == nil && !outcome.Final():
		return r.x.Journal.Update(store, r.RequestID)
	default:
		return r.note(store)
	}
}

// trace logs a step under the id that the gateway's log has for the command.
func (r *request) trace(message string, fields ...any) {
	r.x.Log.Info(message, append(fields, "command", r.RequestID, "requestId", r.TraceID)...)
}

// run makes attempts until one gives a final outcome. An error means that
// nothing is known yet, and is never reported.
func (r *request) run(ctx context.Context) {
	r.trace("A command has arrived.", "method", r.Method)
	for ctx.Err() == nil {
		outcome, err := r.attempt(ctx)
		if err == nil {
			outcome.RequestID = r.RequestID
			err = r.storeOutcome(outcome)
		}
		switch away, isAway := errors.AsType[*host.Away](err); {
		case err == nil:
			r.trace("A command has an outcome.", "status", outcome.Status, "code", outcome.Code)
			r.x.report(outcome)
			if outcome.Final() {
				return
			}
		case errors.Is(err, host.ErrAgain) || ctx.Err() != nil:
		case isAway:
			_ = r.Wait(ctx, away.Detail, host.Closing(away.Changed)) // it only asks for the next attempt
		default:
			r.pauseAfter(ctx, err)
		}
	}
}

// pauseAfter waits a moment after a failed attempt.
func (r *request) pauseAfter(ctx context.Context, err error) {
	r.obstacle = host.Sentence(err)
	r.x.Log.Debug("An attempt failed.", "request", r.RequestID, "error", err)
	var hostChanged <-chan struct{}
	if r.host != nil {
		hostChanged = r.host.Changed()
	}
	select {
	case <-r.x.Clock.After(retryAfter):
	case <-hostChanged:
	case <-ctx.Done():
	}
}

func (r *request) attempt(ctx context.Context) (protocol.Outcome, error) {
	entry, err := r.x.Journal.Get(r.RequestID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	began := r.x.Clock.Now()
	outcome, err := r.advance(ctx, entry)
	switch exhausted := r.patience.exhausted(err, began, r.x.Clock.Now()); {
	case errors.Is(err, host.ErrNoThread) && entry.Begun:
		return host.Unknown("Its thread was archived or deleted before we could see whether it had arrived."), nil
	case errors.Is(err, host.ErrNoThread):
		return host.Failed(protocol.CodeNoThread, host.Sentence(err)), nil
	case errors.Is(err, link.ErrAttachmentGone):
		return host.Failed("attachment_unavailable", "A picture of this prompt was deleted or has expired, so it did not run."), nil
	case errors.Is(err, disk.ErrFull) && r.DeadlineAt.IsZero() && !r.hasBegun():
		// Others wait for room until their deadline. An answer has none, and its card must come back.
		return host.Failed(protocol.CodeDiskFull, "It was not passed on. "+host.Sentence(err)), nil
	case exhausted && ctx.Err() == nil:
		return r.giveUp(err)
	default:
		return outcome, err
	}
}

// hasBegun also counts the attempt that has just ended.
func (r *request) hasBegun() bool {
	entry, err := r.x.Journal.Get(r.RequestID)
	return entry.Begun || err != nil
}

func (r *request) advance(ctx context.Context, entry journal.Entry) (protocol.Outcome, error) {
	if !slices.Contains(methods, r.Method) {
		return host.Failed("unsupported_method", "This connector is older than its gateway. Update agentctl on the machine."), nil
	}
	if !entry.Begun {
		if outcome, over := r.neverToStart(entry); over {
			return outcome, nil
		}
		return r.do(ctx, entry)
	}
	r.assign(r.x.Hosts.Named(protocol.HostName(entry.Host)))
	if entry.Outcome != nil {
		return r.follow(ctx, entry)
	}
	return r.recover(ctx, entry)
}

func (r *request) assign(h host.Host) {
	if r.host != h {
		r.host = h
		r.task = h.Take(r.operation)
	}
}

func (r *request) do(ctx context.Context, entry journal.Entry) (protocol.Outcome, error) {
	payload, err := r.payload(ctx)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if !entry.Begun {
		r.assign(r.x.Hosts.For(r.ThreadID, payload.Thread.ModelSelection.InstanceID))
	}
	if payload.Thread.ProjectID, err = r.x.Hosts.ProjectOn(r.host, payload.Thread.ProjectID); err != nil {
		return protocol.Outcome{}, err
	}
	r.operation.Payload = payload
	if r.Method == protocol.MethodPrompt && !entry.Begun {
		// Its host might run it in the project's own checkout instead.
		if lost := r.x.Hosts.LostWorktree(r.ThreadID); lost != "" {
			return host.Failed(protocol.CodeNoFolder, lost), nil
		}
	}
	outcome, err := r.task.Do(ctx)
	if r.Method == protocol.MethodUnarchive && outcome.Status == protocol.StatusCompleted {
		outcome.Detail = r.x.Hosts.LostWorktree(r.ThreadID)
	}
	return outcome, err
}

// recover settles a request that was begun, and whose outcome was lost.
func (r *request) recover(ctx context.Context, entry journal.Entry) (protocol.Outcome, error) {
	// Judged before the look, so that "not landed" is never older than the verdict that it must not start.
	neverStarted, over := r.neverToStart(entry)
	landing, landed, err := r.task.Landed(ctx)
	switch {
	case err != nil:
		return protocol.Outcome{}, err
	case landing == host.Landed:
		return landed, nil
	case landing == host.CannotTell:
		return host.Unknown("It was cut off as it was sent, and is never repeated. Look at the thread."), nil
	case !over, !r.Over(): // a clock that was wrong may have been put right during the look
		return r.do(ctx, entry)
	case landing == host.NotLanded:
		return entry.LeftOn(neverStarted, landed.RuntimeMode), nil
	default:
		return host.Unknown("It was cut off as it was sent, and it is too late to send it again."), nil
	}
}

// neverToStart returns the outcome of a request that its host must not get any more.
func (r *request) neverToStart(entry journal.Entry) (protocol.Outcome, bool) {
	if entry.Withdrawn != "" {
		return protocol.Outcome{Status: protocol.StatusCancelled, Code: entry.Withdrawn}, true
	}
	detail := "It could not be delivered before its deadline, and did not run."
	if r.obstacle != "" {
		detail += " " + r.obstacle
	}
	return host.Failed("request_deadline", detail), r.late()
}

// follow reports what next becomes of a dispatched prompt: it waits in its host's queue, it starts, or its own turn ends.
func (r *request) follow(ctx context.Context, entry journal.Entry) (protocol.Outcome, error) {
	told := *entry.Outcome
	withdrawn := entry.Withdrawn != ""
	if withdrawn && !told.Started {
		if err := r.task.Withdraw(ctx); err != nil {
			return protocol.Outcome{}, err
		}
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	if !withdrawn {
		go r.onNudge(waiting, cancel)
	}
	// The start of a prompt that never waited is no news, which saves most prompts two writes.
	fate, err := r.task.Follow(waiting, func(fate host.Fate) bool {
		return !told.Started && (fate.Queued != told.Waiting || (withdrawn && !fate.Queued))
	})
	if err != nil && waiting.Err() != nil {
		err = host.ErrAgain
	}
	if err != nil {
		return protocol.Outcome{}, err
	}
	if entry, err = r.x.Journal.Get(r.RequestID); err != nil {
		return protocol.Outcome{}, err
	}
	outcome := host.Dispatched(entry.Notes)
	outcome.Steered = outcome.Steered || fate.Steered
	if fate.Status == "" {
		outcome.Waiting = fate.Queued
		outcome.Started = !fate.Queued
		return outcome, nil
	}
	if entry.Withdrawn != "" && fate.Dequeued {
		fate.Code = entry.Withdrawn
		fate.Detail = ""
	}
	outcome.Status = fate.Status
	outcome.Code = fate.Code
	outcome.Detail = fate.Detail
	outcome.Reply = fate.Reply
	outcome.NeverStarted = fate.Dequeued || (fate.Untaken && fate.Status == protocol.StatusFailed)
	return outcome, nil
}

func (r *request) payload(ctx context.Context) (protocol.Payload, error) {
	r.x.mu.Lock()
	address := r.PayloadURL
	r.x.mu.Unlock()
	if address == "" {
		return r.Payload, nil
	}
	return r.x.Gateway.Payload(ctx, address)
}
