package connector

import (
	"context"
	"errors"
	"time"

	"agentcontroller/connector/t3"
	"agentcontroller/shared/protocol"
)

const (
	// maxQueries bounds the reads in hand. Whoever asked for one beyond it asks again.
	maxQueries   = 16
	queryTimeout = 20 * time.Second
	probeTimeout = 2 * time.Second
)

// startQuery answers a read. It needs no journal, since repeating it does no harm.
func (x *executor) startQuery(request protocol.Request) {
	if x.queries[request.RequestID] || x.answered[request.RequestID] || len(x.queries) >= maxQueries {
		return
	}
	x.queries[request.RequestID] = true
	x.running.Go(func() {
		ctx, cancel := context.WithTimeout(x.life, queryTimeout)
		defer cancel()
		outcome := x.query(ctx, request)
		outcome.RequestID = request.RequestID
		x.link.Answer(outcome)
		// A repeat that crossed the answer must not send it all again.
		x.Clock.AfterFunc(queryTimeout, func() { x.forgetQuery(request.RequestID) })
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.queries, request.RequestID)
		x.answered[request.RequestID] = true
	})
}

func (x *executor) forgetQuery(requestID string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.answered, requestID)
}

func (x *executor) query(ctx context.Context, request protocol.Request) protocol.Outcome {
	session, _ := x.workspace.current()
	outcome, payload := protocol.Outcome{Status: protocol.StatusCompleted}, request.Payload
	var err error
	switch {
	case request.Method == protocol.MethodProbe:
		outcome.Workspace = x.probe(ctx, session)
	case session == nil:
		return failed("t3_unavailable", x.workspace.trouble())
	case request.Method == protocol.MethodCatalogue:
		outcome.Catalogue = new(protocol.Catalogue)
		*outcome.Catalogue, err = session.Catalogue(ctx)
	case request.Method == protocol.MethodHistory:
		outcome.History = new(protocol.History)
		*outcome.History, err = session.History(ctx, request.ThreadID, payload.Cursor, payload.Limit)
	default:
		outcome.Diff = new(protocol.Diff)
		*outcome.Diff, err = session.Diff(ctx, request.ThreadID, payload.TurnID, payload.Cursor)
	}
	if err == nil {
		return outcome
	}
	_, detail := Diagnose(err)
	for known, code := range map[error]string{t3.ErrNoThread: protocol.CodeNoThread, t3.ErrNoDiff: protocol.CodeNoDiff, t3.ErrBadCursor: protocol.CodeBadCursor} {
		if errors.Is(err, known) {
			return failed(code, detail)
		}
	}
	return failed("t3_rpc_failed", detail)
}

// probe returns T3's state after a round trip to it.
func (x *executor) probe(ctx context.Context, session *t3.Session) *protocol.Workspace {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var err error
	if session != nil {
		_, err = session.Catalogue(ctx)
	}
	workspace := x.link.Replica.Workspace()
	if _, refused := errors.AsType[*t3.Refusal](err); err != nil && !refused && workspace != nil {
		workspace.Health, workspace.Detail = protocol.HealthError, "T3 Code did not answer in time."
	}
	return workspace
}

// setWatch ends any watch of a thread and, if asked to, starts a new one.
func (x *executor) setWatch(threadID string, wanted bool) {
	if earlier := x.watches[threadID]; earlier != nil {
		(*earlier)()
		delete(x.watches, threadID)
	}
	if !wanted || len(x.watches) >= protocol.MaxWatches {
		return
	}
	ctx, cancel := context.WithCancel(x.life)
	lease := x.Clock.AfterFunc(protocol.WatchLease, cancel)
	x.watches[threadID] = &cancel
	x.running.Go(func() {
		defer lease.Stop()
		for ctx.Err() == nil {
			session, changed := x.workspace.current()
			if session != nil {
				_ = session.Stream(ctx, threadID, x.link.Show) // it goes on with the next session
			}
			_ = closing(changed)(ctx)
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.watches[threadID] == &cancel {
			delete(x.watches, threadID)
		}
	})
}
