package t3

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/connector/host/t3/rpc"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const (
	resubscribeAfter = time.Second
	// maxEndingWait bounds how long the end of a turn waits for the thread's stream to bring its reply.
	maxEndingWait = 2 * time.Second
)

// thread is the mirror of one thread. Its stream is followed only while it has
// news: while its agent is active, a turn or a request is unread, or someone waits on it.
type thread struct {
	row         dialect.Row
	rowSequence int64
	// view outlasts the stream.
	view dialect.View
	// open has those of the view's blockers that are shown.
	open []protocol.Blocker
	// outlived has the requests that were delegated when the agent's process last ended.
	outlived map[string]dialect.Subagent
	// readTurnID is the latest turn whose end has been read.
	readTurnID string
	// cutTurnID is the turn that we last ended on protocol 1, which lists it as completed.
	cutTurnID string
	stream    *stream
	// resting is true for a moment after a stream has failed.
	resting bool
	// unreadable is true from when a stream has failed before its snapshot, until one brings it.
	unreadable bool
	extent     extent
	// ending runs from when the shell shows a turn's end until the stream does too.
	ending  clockwork.Timer
	waiters int
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

type stream struct {
	stop func()
	// detail is nil until the snapshot has come.
	detail dialect.Detail
}

// lags reports whether the stream has yet to show the end that the shell shows.
func (t *thread) lags() bool {
	switch {
	case t.row.Active:
		return false
	case t.stream == nil:
		return t.resting
	default:
		return t.stream.detail == nil || (t.view.Sequence < t.rowSequence && (t.view.Busy || t.view.LatestTurnID != t.row.TurnID()))
	}
}

// records returns the blockers, and then the thread.
func (t *thread) records() []protocol.Record {
	shown := t.row.Thread
	shown.Title = host.Start(shown.Title, host.MaxNameBytes)
	shown.LatestReply = t.view.LatestReply
	shown.Verb = t.view.Verb
	shown.Doing = t.view.Doing
	shown.Usage = t.view.Usage
	shown.Work = t.work()
	if shown.LatestTurn != nil && !t.row.Active && (t.view.LatestTurnID == t.row.TurnID() || !t.lags()) {
		shown.LatestTurn = &protocol.Turn{TurnID: t.row.TurnID(), State: shown.LatestTurn.State, Origin: t.view.LatestOrigin, Limit: shown.LatestTurn.Limit}
	}
	if turn := shown.LatestTurn; turn != nil && turn.State == protocol.TurnCompleted && t.wasCutShort(turn.TurnID) {
		cut := *turn
		cut.State = protocol.TurnInterrupted
		shown.LatestTurn = &cut
	}
	if len(t.view.Blockers) > 0 || (t.stream != nil && t.stream.detail != nil) {
		host.CountBlockers(&shown, t.open)
	}
	return host.ThreadRecords(shown, t.open)
}

// openIn leaves out the requests of subagents that went with an earlier process of the agent. The stream never closes those.
func (t *thread) openIn(view dialect.View) []protocol.Blocker {
	return slices.DeleteFunc(slices.Clone(view.Blockers), func(b protocol.Blocker) bool {
		subagent := view.Delegated[b.RequestID]
		return t.outlived[b.RequestID] == dialect.Untracked ||
			(subagent == dialect.Tracked && t.row.NoBackground) ||
			(subagent == dialect.Unread && !t.row.HasSubagent)
	})
}

// work leaves out the tasks that went with an earlier process of the agent. The stream never ends those.
func (t *thread) work() protocol.Work {
	work := t.view.Work
	if !t.row.NoBackground || work.Active == 0 {
		return work
	}
	over := work.Total - work.Active
	return protocol.Work{
		Total: over, Completed: work.Completed, Failed: work.Failed, Stopped: work.Stopped, Waiting: over - work.Completed - work.Failed - work.Stopped,
		Truncated: work.Truncated, Omitted: work.Omitted,
	}
}

func (t *thread) wasCutShort(turnID string) bool {
	return turnID == t.cutTurnID || (t.view.CutShort && turnID == t.view.LatestTurnID)
}

// noteCut returns the turn that was noted before.
func (s *Session) noteCut(threadID, turnID string) (before string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.threads[threadID]; t != nil {
		before = t.cutTurnID
		t.cutTurnID = turnID
	}
	return before
}

func (s *Session) setThread(r dialect.Row, sequence int64, readReply bool) {
	t := s.threads[r.ID]
	switch {
	case r.Hidden || r.ID == "" || (r.Unlisted && t == nil):
		s.removeThread(r.ID)
		return
	case r.Unlisted && !t.row.Unlisted:
		// Its stream has yet to say whether its request was answered.
		s.after(maxEndingWait, func() {
			if s.threads[r.ID] == t && t.row.Unlisted {
				s.removeThread(r.ID)
			}
		})
	case t == nil:
		t = &thread{changed: make(chan struct{})}
		s.countThread(r.ProjectID, 1)
		s.threads[r.ID] = t
		if s.grown != nil {
			close(s.grown)
			s.grown = nil
		}
		if !readReply {
			t.readTurnID = r.TurnID()
		}
	case !r.Active && (t.row.Active || t.row.TurnID() != r.TurnID()):
		t.readTurnID = ""
		s.awaitEnding(t)
	}
	if t.row.TurnID() != r.TurnID() {
		t.extent.widest = min(t.extent.widest, dialect.LatestTurn) // the new turn may fit
	}
	if t.row.RuntimeMode != r.RuntimeMode {
		t.outlived = t.view.Delegated // T3 starts the agent anew
	}
	t.row = r
	t.rowSequence = sequence
	s.refresh(t, t.view)
}

// awaitEnding keeps a turn from being shown as over beside the reply of the turn before.
func (s *Session) awaitEnding(t *thread) {
	if t.ending != nil {
		return
	}
	t.ending = s.after(maxEndingWait, func() {
		t.ending = nil
		if s.threads[t.row.ID] == t {
			s.publish(t.records()...)
		}
	})
}

func (s *Session) removeThread(id string) {
	t := s.threads[id]
	if t == nil {
		return
	}
	delete(s.threads, id)
	s.countThread(t.row.ProjectID, -1)
	s.unfollow(t)
	s.closeBlockers(t, dialect.View{})
	s.publish(host.ThreadTombstone(id))
	close(t.changed)
	s.checkSynced()
}

// refresh takes a new view of a thread, tells everyone, and starts or ends its stream.
func (s *Session) refresh(t *thread, view dialect.View) {
	if view.AgentStopped {
		t.outlived = view.Delegated
	}
	s.closeBlockers(t, view)
	t.view = view
	if t.row.Unlisted && len(view.Blockers) == 0 {
		s.removeThread(t.row.ID)
		return
	}
	s.adjustStream(t)
	if t.ending != nil && !t.lags() {
		t.ending.Stop()
		t.ending = nil
	}
	records := t.records()
	if t.ending != nil {
		records = records[:len(records)-1]
	}
	s.publish(records...)
	t.announce()
}

func (t *thread) announce() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// closeBlockers leaves open only those that a newer view has.
func (s *Session) closeBlockers(t *thread, now dialect.View) {
	before := t.open
	t.open = t.openIn(now)
	for _, known := range before {
		if !slices.ContainsFunc(t.open, func(b protocol.Blocker) bool { return b.RequestID == known.RequestID }) {
			s.publish(host.BlockerTombstone(t.row.ID, known.RequestID, now.Resolved[known.RequestID]))
		}
	}
}

func (s *Session) adjustStream(t *thread) {
	if s.threads[t.row.ID] != t || t.resting || t.extent.widest == dialect.Nothing {
		return
	}
	quiet := !t.row.Active && !t.view.Busy && len(t.open) == 0 && t.work().Active == 0
	if caughtUp := t.view.LatestTurnID == t.row.TurnID() || t.view.Sequence >= t.rowSequence; quiet && caughtUp && t.stream != nil && t.stream.detail != nil {
		t.readTurnID = t.row.TurnID()
	}
	unreadRequest := t.row.MayAsk && t.view.Sequence < t.rowSequence
	switch wanted := !quiet || unreadRequest || t.waiters > 0 || t.readTurnID != t.row.TurnID(); {
	case wanted && t.stream == nil:
		s.follow(t)
	case !wanted:
		s.unfollow(t)
	}
}

func (s *Session) follow(t *thread) {
	following := &stream{}
	folded := s.dialect.NewDetail(t.row.ID)
	t.stream = following
	read := t.extent.quick()
	following.stop = s.socket.Start(dialect.SubscribeThread, s.subscription(t.row.ID, read), rpc.Listener{
		Item: func(raw json.RawMessage) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			if t.stream != following {
				return nil
			}
			err := folded.Apply(raw)
			isEvent := following.detail != nil
			following.detail = folded
			t.unreadable = false
			s.learn(&t.extent, read, len(raw), nil)
			s.refresh(t, folded.View())
			if isEvent && s.sink != nil {
				s.sink.Stirred(t.row.ID)
			}
			s.checkSynced()
			return err
		},
		Exit: func(e rpc.Exit) { s.rest(t, following, read, e.Err()) },
	})
}

// rest takes up a stream again a moment after T3 has ended it, as it does when a reader falls behind.
func (s *Session) rest(t *thread, ended *stream, read dialect.Span, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.stream != ended {
		return
	}
	s.learn(&t.extent, read, 0, cause)
	if errors.Is(cause, rpc.ErrTooLarge) && t.extent.widest != dialect.Nothing {
		s.follow(t)
		return
	}
	t.stream = nil
	t.resting = true
	t.unreadable = ended.detail == nil
	t.announce()
	s.checkSynced()
	s.after(resubscribeAfter, func() {
		t.resting = false
		s.adjustStream(t)
	})
}

func (s *Session) unfollow(t *thread) {
	if t.stream != nil {
		t.stream.stop()
		t.stream = nil
		t.view.Newest = dialect.ChatMessage{}
	}
}
