package connector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"agentcontroller/connector/jobs"
	"agentcontroller/connector/journal"
	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
)

const (
	// maxJobs bounds the requests in hand. The gateway posts any beyond it again.
	maxJobs    = 4096
	retryAfter = time.Second
	pruneEvery = time.Hour
)

// executor carries out each request once, whatever is repeated or restarted.
type executor struct {
	Options
	// life outlasts any one link or session.
	life      context.Context
	journal   *journal.Journal
	link      *link.Link
	gateway   link.Client
	workspace *workspace
	tools     *toolRuns
	processes *jobs.Keeper
	running   sync.WaitGroup

	mu   sync.Mutex
	jobs map[string]*job
	// queries holds the reads in hand, and answered those that were a moment ago.
	queries, answered map[string]bool
	watches           map[string]*context.CancelFunc
	// stored lists the final outcomes that the gateway has, until the journal is next tidied.
	stored []string
}

// Handle implements link.Handler.
func (x *executor) Handle(request protocol.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch request.Method {
	case protocol.MethodWatch, protocol.MethodUnwatch:
		x.setWatch(request.ThreadID, request.Method == protocol.MethodWatch)
	case protocol.MethodProbe, protocol.MethodCatalogue, protocol.MethodHistory, protocol.MethodDiff:
		x.startQuery(request)
	case protocol.MethodListTools, protocol.MethodCallTool, protocol.MethodReadApp:
		x.tools.answer(request)
	case protocol.MethodJob:
		x.processes.Handle(request)
	default:
		x.accept(request)
	}
}

// accept takes a request that changes something, which may be a repeat.
func (x *executor) accept(request protocol.Request) {
	// Withdrawals come first, since they hold even if T3 is down or the stop itself is late.
	err := x.withdraw(protocol.WithdrawnByStop, request.Cancels...)
	if request.Withdrawn != "" {
		err = errors.Join(err, x.withdraw(request.Withdrawn, request.RequestID))
	}
	entry, readErr := x.journal.Get(request.RequestID)
	switch known := x.jobs[request.RequestID]; {
	case err != nil || readErr != nil:
		x.Log.Error("Cannot use the journal.", "error", errors.Join(err, readErr))
	case request.RequestID == "":
	case known != nil:
		known.request.PayloadURL, known.request.Attachments = request.PayloadURL, request.Attachments // the older links may have expired
	case entry.Outcome != nil:
		x.report(*entry.Outcome)
	case len(x.jobs) < maxJobs:
		x.start(request)
	}
}

func (x *executor) withdraw(reason string, requestIDs ...string) error {
	_, err := x.journal.Update(func(e *journal.Entry) { e.Withdrawn = reason }, requestIDs...)
	for _, id := range requestIDs {
		if waiting := x.jobs[id]; waiting != nil && len(waiting.nudged) == 0 {
			waiting.nudged <- struct{}{}
		}
	}
	return err
}

// ActiveRequests implements link.Handler.
func (x *executor) ActiveRequests() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.jobs)
}

func (x *executor) start(request protocol.Request) {
	j := &job{executor: x, request: request, nudged: make(chan struct{}, 1), done: make(chan struct{}), sending: make(chan struct{}, 1)}
	x.jobs[request.RequestID] = j
	x.running.Go(func() {
		j.run(x.life)
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.jobs, request.RequestID)
		close(j.done)
	})
}

func (x *executor) report(outcome protocol.Outcome) {
	x.link.Report(outcome, func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		if outcome.Final() {
			x.stored = append(x.stored, outcome.RequestID)
		}
	})
}

// resume takes up what the last run left: turns to watch, and outcomes to report.
func (x *executor) resume() error {
	open, err := x.journal.Prune(x.Clock.Now())
	x.mu.Lock()
	defer x.mu.Unlock()
	x.queries, x.answered, x.watches = map[string]bool{}, map[string]bool{}, map[string]*context.CancelFunc{}
	for _, entry := range open {
		if x.report(*entry.Outcome); !entry.Outcome.Final() {
			x.start(protocol.Request{RequestID: entry.RequestID, TraceID: entry.TraceID, Method: protocol.MethodPrompt, ThreadID: entry.ThreadID})
		}
	}
	return err
}

// tidy notes acknowledgements in batches, since a lost one costs only a resend.
func (x *executor) tidy(ctx context.Context) error {
	ticker, prunedAt := x.Clock.NewTicker(time.Minute), x.Clock.Now()
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
		}
		x.mu.Lock()
		stored, now := x.stored, x.Clock.Now()
		x.stored = nil
		x.mu.Unlock()
		_, err := x.journal.Update(func(e *journal.Entry) {
			if e.StoredAt = now; e.Outcome != nil {
				e.Outcome.Reply = nil
			}
		}, stored...)
		if err == nil && now.Sub(prunedAt) >= pruneEvery {
			prunedAt = now
			_, err = x.journal.Prune(now)
		}
		if err != nil {
			x.Log.Error("Cannot write the journal.", "error", err)
		}
	}
	return ctx.Err()
}

// jobsOn returns the other jobs in hand for a thread.
func (x *executor) jobsOn(threadID string, except *job) (jobs []*job) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, j := range x.jobs {
		if j.request.ThreadID == threadID && j != except {
			jobs = append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(x, y *job) int { return cmp.Compare(x.request.RequestID, y.request.RequestID) })
	return jobs
}
