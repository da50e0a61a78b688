package connector

import (
	"context"
	"slices"

	"agentcontroller/connector/journal"
	"agentcontroller/connector/t3"
	"agentcontroller/shared/protocol"
)

// begin marks a request as about to reach T3. A late one gets errAgain, and the next attempt ends it.
func (j *job) begin() error {
	if j.late() {
		return errAgain
	}
	_, err := j.note(func(e *journal.Entry) { e.Begun = true })
	return err
}

// respond answers an approval or a question.
func (j *job) respond(ctx context.Context, session *t3.Session, entry journal.Entry) (protocol.Outcome, error) {
	payload, err := j.payload(ctx)
	if err != nil {
		return protocol.Outcome{}, err
	}
	closed := failed("request_closed", "The agent no longer waits for this answer.")
	waits := func() (bool, error) {
		view, err := session.Look(ctx, j.request.ThreadID)
		return slices.ContainsFunc(view.Blockers, func(b protocol.Blocker) bool { return b.RequestID == payload.RequestID }), err
	}
	// Protocol 1 accepts an answer to a dead request. Once begun, it may be our own answer that closed it.
	if !entry.Begun {
		if open, err := waits(); !open {
			return closed, err
		}
		if err := j.begin(); err != nil {
			return protocol.Outcome{}, err
		}
	}
	outcome, err := verdict(session.Respond(ctx, j.step(), payload.RequestID, payload.Decision, payload.Answers))
	if outcome.Status == protocol.StatusFailed {
		// After any other failure the gateway brings the card back.
		if open, err := waits(); !open {
			return closed, err
		}
	}
	return outcome, err
}

// halt interrupts a turn, or stops a thread.
func (j *job) halt(ctx context.Context, session *t3.Session, entry journal.Entry) (protocol.Outcome, error) {
	if entry.Begun && j.late() {
		return cutOff(), nil
	}
	prompts := j.promptsInHand()
	view, err := session.Look(ctx, j.request.ThreadID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if err := j.begin(); err != nil {
		return protocol.Outcome{}, err
	}
	if view.Busy && !view.TakesQueue {
		if _, err := j.journal.Update(func(e *journal.Entry) { e.Interrupted = e.Begun }, prompts...); err != nil {
			return protocol.Outcome{}, err
		}
	}
	if j.request.Method == protocol.MethodStop {
		err = session.Stop(ctx, j.step(), view, func(messageID string) bool {
			return slices.ContainsFunc(prompts, func(id string) bool { return protocol.MessageID(id) == messageID })
		})
	} else {
		err = session.Interrupt(ctx, j.step(), view)
	}
	outcome, err := verdict(err)
	outcome.AlreadyStopped = !view.Busy && !entry.Begun
	return outcome, err
}

// promptsInHand waits for any prompt that is just being sent, and returns the ids of the thread's prompts.
func (j *job) promptsInHand() (requestIDs []string) {
	for _, other := range j.jobsOn(j.request.ThreadID, j) {
		if other.request.Method != protocol.MethodPrompt {
			continue
		}
		other.sending <- struct{}{}
		requestIDs = append(requestIDs, other.request.RequestID)
		<-other.sending
	}
	return requestIDs
}

// terminal types into a terminal, at most once.
func (j *job) terminal(ctx context.Context, session *t3.Session, entry journal.Entry) (protocol.Outcome, error) {
	if entry.Begun {
		return unknown("The write was cut off, and is never repeated. Look at the terminal in T3 Code."), nil
	}
	payload, err := j.payload(ctx)
	if err == nil && payload.Cwd != "" {
		err = session.OpenTerminal(ctx, j.request.ThreadID, payload.TerminalID, payload.Cwd)
	}
	if err == nil {
		err = j.begin()
	}
	if err == nil {
		err = session.WriteTerminal(ctx, j.request.ThreadID, payload.TerminalID, payload.Data)
	}
	return verdict(err)
}
