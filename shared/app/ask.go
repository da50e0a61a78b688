package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

const (
	// A question to a laptop is posted every askEvery: askAttempts times, or for a page of history, readAttempts.
	askEvery     = 2500 * time.Millisecond
	askAttempts  = 2
	readAttempts = 8
	// maxLongReads is how many may go on past askAttempts, in the time that one takes.
	maxLongReads                 = 4
	longReads    ratelimit.Class = "machine:long-read"
	replyLife                    = 5 * time.Minute
	// askPrefix tells the id of such a question from that of a command.
	askPrefix = "req"
)

// ask puts a read-only question to a laptop, and waits a few seconds for the reply.
func (a *App) ask(ctx context.Context, env environment.Environment, method string) (protocol.Outcome, bool, error) {
	return a.askFor(ctx, env, protocol.Request{Method: method}, askAttempts)
}

func (a *App) askFor(ctx context.Context, env environment.Environment, request protocol.Request, attempts int) (protocol.Outcome, bool, error) {
	if err := a.CheckDisk(); err != nil { // the reply passes through the table
		return protocol.Outcome{}, false, err
	}
	request.RequestID = ident.New(askPrefix)
	for attempt := range attempts {
		if attempt == askAttempts && !a.mayWaitLong(ctx, env) {
			break
		}
		if !env.Online(a.Now()) || a.postToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, request)) {
			break
		}
		if outcome, answered, err := a.awaitReply(ctx, env.ID, request.RequestID, askEvery); answered || err != nil {
			return outcome, answered, err
		}
	}
	return protocol.Outcome{}, false, nil
}

// mayWaitLong keeps a frozen laptop from holding many requests, each of which is a whole function on Lambda.
func (a *App) mayWaitLong(ctx context.Context, env environment.Environment) bool {
	const window = readAttempts * askEvery
	end := a.Clock.Now().Truncate(window).Add(window)
	key := table.Key{Partition: ratelimit.Counters(longReads, env.ID).Partition, Sort: fmt.Sprint(end.Unix())}
	waiting, err := a.Table.Count(ctx, key, end)
	a.warn(ctx, "count a slow read", err)
	return waiting <= maxLongReads
}

// awaitReply takes a laptop's reply out of the table, if it comes in time.
func (a *App) awaitReply(ctx context.Context, environmentID, requestID string, within time.Duration) (protocol.Outcome, bool, error) {
	key := environment.ReplyKey(environmentID, requestID)
	waiting, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	reply, answered, err := table.Await(waiting, a.Table, key, func(environment.Reply) bool { return true })
	if answered {
		a.warn(ctx, "delete a reply", a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
			tx.Delete(ctx, key) // it may hold a thread's text, and TTL can be days late
			return nil
		}))
	}
	return reply.Outcome, answered, err
}

// read asks a laptop for part of a thread, which only the laptop has.
func (a *App) read(ctx context.Context, userID, environmentID string, request protocol.Request) (protocol.Outcome, error) {
	env, err := a.environmentWithThread(ctx, userID, environmentID, request.ThreadID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	if err := wire.Limit("cursor", request.Payload.Cursor, wire.MaxID); err != nil {
		return protocol.Outcome{}, err
	}
	if err := wire.Limit("turnId", request.Payload.TurnID, 4*wire.MaxID); err != nil {
		return protocol.Outcome{}, err
	}
	reply, answered, err := a.askFor(ctx, env, request, readAttempts)
	switch {
	case err != nil || reply.Status == protocol.StatusCompleted:
		return reply, err
	case !answered && !env.Online(a.Now()):
		return reply, fault.New(fault.Upstream, "connector_offline", "Only the machine has this, and it is not connected. Wake it.").With("code", "connector_offline")
	case !answered:
		return reply, fault.New(fault.Upstream, "connector_timeout", "The machine did not answer in time. Try again.")
	}
	kinds := map[string]fault.Kind{
		protocol.CodeNoThread:  fault.NotFound,
		protocol.CodeNoDiff:    fault.NotFound,
		protocol.CodeNoStep:    fault.NotFound,
		protocol.CodeBadCursor: fault.Invalid,
	}
	return reply, fault.New(cmp.Or(kinds[reply.Code], fault.Upstream), reply.Code, "%s", reply.Detail)
}

// Messages reads a page of a thread from its laptop.
func (a *App) Messages(ctx context.Context, userID, environmentID, threadID string, page PageRequest) (Page[protocol.Entry], error) {
	request := protocol.Request{Method: protocol.MethodHistory, ThreadID: threadID, Payload: protocol.Payload{Cursor: page.Cursor, Limit: page.Limit}}
	reply, err := a.read(ctx, userID, environmentID, request)
	history := cmp.Or(reply.History, &protocol.History{})
	for i, entry := range history.Entries {
		history.Entries[i] = entry.WithoutFollowUps()
	}
	return Page[protocol.Entry]{Items: history.Entries, NextCursor: wire.String(history.NextCursor)}, err
}

// Diff reads a page of what a turn changed, from its laptop.
func (a *App) Diff(ctx context.Context, userID, environmentID, threadID, turnID, cursor string) (protocol.Diff, error) {
	request := protocol.Request{Method: protocol.MethodDiff, ThreadID: threadID, Payload: protocol.Payload{TurnID: turnID, Cursor: cursor}}
	reply, err := a.read(ctx, userID, environmentID, request)
	return *cmp.Or(reply.Diff, &protocol.Diff{}), err
}

// StepOutput reads a page of what a step printed, from its laptop.
func (a *App) StepOutput(ctx context.Context, userID, environmentID, threadID, stepID, cursor string) (protocol.Output, error) {
	if err := wire.Limit("stepId", stepID, 4*wire.MaxID); err != nil {
		return protocol.Output{}, err
	}
	request := protocol.Request{Method: protocol.MethodOutput, ThreadID: threadID, Payload: protocol.Payload{StepID: stepID, Cursor: cursor}}
	reply, err := a.read(ctx, userID, environmentID, request)
	return *cmp.Or(reply.Output, &protocol.Output{}), err
}
