// Package once carries out each request once, whatever is repeated or restarted.
//
// It journals "begun", has a host do it, and journals the outcome. On finding
// "begun" with no outcome, it asks the host whether the request landed. If so,
// it follows it. If not, it does it again while there is time. If the host cannot
// tell, it does it again only where that does no harm, and otherwise says unknown.
package once

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/connector/journal"
	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
)

const (
	// maxInHand bounds the requests in hand. The gateway posts any beyond it again.
	maxInHand  = 4096
	pruneEvery = time.Hour
)

// Hosts finds the host for a request.
type Hosts interface {
	// LostWorktree says why a thread takes no prompt, if its worktree has been removed.
	LostWorktree(threadID string) string
	Named(name string) host.Host
	// For returns the host of a thread or, given an agent's instance id, of a new one.
	For(threadID, instanceID string) host.Host
	// ProjectOn returns a host's own id for a project.
	ProjectOn(h host.Host, projectID string) (string, error)
}

// Config is what an Executor works with. All of it is required.
type Config struct {
	Journal *journal.Journal
	Link    *link.Link
	Gateway link.Client
	Hosts   Hosts
	Clock   clockwork.Clock
	Log     *slog.Logger
}

// Executor has the requests that change something.
type Executor struct {
	Config
	// life outlasts any one link or session.
	life    context.Context
	running sync.WaitGroup

	mu     sync.Mutex
	inHand map[string]*request
	// cutOff has, by request, the thread of each that an earlier connector began and left with no outcome, until it is posted again.
	cutOff map[string]string
	// stored lists the final outcomes that the gateway has, until the journal is next tidied.
	stored []string
}

// Start takes up what the last run left: turns to follow, and outcomes to report. Its work ends with ctx.
func Start(ctx context.Context, config Config) (*Executor, error) {
	x := &Executor{Config: config, life: ctx, inHand: map[string]*request{}, cutOff: map[string]string{}}
	open, err := x.Journal.Prune(x.Clock.Now())
	if err != nil {
		return nil, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, entry := range open {
		if entry.Outcome == nil {
			x.cutOff[entry.RequestID] = entry.ThreadID
			continue
		}
		x.report(*entry.Outcome)
		if !entry.Outcome.Final() {
			x.start(protocol.Request{RequestID: entry.RequestID, TraceID: entry.TraceID, Method: protocol.MethodPrompt, ThreadID: entry.ThreadID})
		}
	}
	x.running.Go(x.tidy)
	return x, nil
}

// Wait returns when all its work has ended.
func (x *Executor) Wait() { x.running.Wait() }

// Accept takes a request, which may be a repeat. It does not wait for a host.
func (x *Executor) Accept(posted protocol.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	// Withdrawals come first, since they hold even if the host is down or the stop itself is late.
	err := x.withdraw(protocol.WithdrawnByStop, posted.Cancels...)
	if posted.Withdrawn != "" {
		err = errors.Join(err, x.withdraw(posted.Withdrawn, posted.RequestID))
	}
	entry, readErr := x.Journal.Get(posted.RequestID)
	switch known := x.inHand[posted.RequestID]; {
	case err != nil || readErr != nil:
		x.Log.Error("Cannot use the journal.", "error", errors.Join(err, readErr))
	case posted.RequestID == "":
	case known != nil:
		known.PayloadURL = posted.PayloadURL
		known.Attachments = posted.Attachments // the older links may have expired
	case entry.Outcome != nil:
		x.report(*entry.Outcome)
	case len(x.inHand) < maxInHand:
		x.start(posted)
	}
}

func (x *Executor) withdraw(reason string, requestIDs ...string) error {
	err := x.Journal.Note(func(e *journal.Entry) { e.Withdrawn = reason }, requestIDs...)
	for _, id := range requestIDs {
		if waiting := x.inHand[id]; waiting != nil && len(waiting.nudged) == 0 {
			waiting.nudged <- struct{}{}
		}
	}
	return err
}

// ActiveRequests counts those in hand.
func (x *Executor) ActiveRequests() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.inHand)
}

func (x *Executor) start(posted protocol.Request) {
	r := &request{x: x, Request: posted, nudged: make(chan struct{}, 1), done: make(chan struct{}), sending: make(chan struct{}, 1)}
	r.operation = &host.Operation{ID: posted.RequestID, Method: posted.Method, ThreadID: posted.ThreadID, Once: r}
	x.inHand[posted.RequestID] = r
	delete(x.cutOff, posted.RequestID)
	x.running.Go(func() {
		r.run(x.life)
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.inHand, posted.RequestID)
		close(r.done)
	})
}

func (x *Executor) report(outcome protocol.Outcome) {
	x.Link.Report(outcome, func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		if outcome.Final() {
			x.stored = append(x.stored, outcome.RequestID)
		}
	})
}

// tidy notes acknowledgements in batches, since a lost one costs only a resend.
func (x *Executor) tidy() {
	ticker := x.Clock.NewTicker(time.Minute)
	prunedAt := x.Clock.Now()
	defer ticker.Stop()
	for x.life.Err() == nil {
		select {
		case <-ticker.Chan():
		case <-x.life.Done():
		}
		x.mu.Lock()
		stored := x.stored
		now := x.Clock.Now()
		x.stored = nil
		x.mu.Unlock()
		err := x.Journal.Note(func(e *journal.Entry) {
			e.StoredAt = now
			if e.Outcome != nil {
				e.Outcome.Reply = nil
			}
		}, stored...)
		if err == nil && now.Sub(prunedAt) >= pruneEvery {
			prunedAt = now
			_, err = x.Journal.Prune(now)
		}
		if err != nil {
			x.Log.Error("Cannot write the journal.", "error", err)
		}
	}
}

// cutOffOn returns the ids of a thread's requests that are cut off.
func (x *Executor) cutOffOn(threadID string) (requestIDs []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for id, on := range x.cutOff {
		if on == threadID {
			requestIDs = append(requestIDs, id)
		}
	}
	return requestIDs
}

// promptsOn returns the other prompts in hand for a thread.
func (x *Executor) promptsOn(threadID string, except *request) (prompts []*request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, r := range x.inHand {
		if r.ThreadID == threadID && r.Method == protocol.MethodPrompt && r != except {
			prompts = append(prompts, r)
		}
	}
	slices.SortFunc(prompts, func(x, y *request) int { return cmp.Compare(x.RequestID, y.RequestID) })
	return prompts
}
