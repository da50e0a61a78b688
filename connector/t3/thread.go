package t3

import (
	"encoding/json"
	"slices"
	"time"

	"agentcontroller/shared/protocol"
)

const resubscribeAfter = time.Second

// thread is the mirror of one thread. Its stream is followed only while it has
// news: while its agent is active, a turn is unread, or someone waits on it.
type thread struct {
	row         row
	rowSequence int64
	// view outlasts the stream.
	view View
	// readTurnID is the latest turn whose end has been read.
	readTurnID string
	stream     *stream
	// resting is true for a moment after a stream has failed.
	resting bool
	waiters int
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

type stream struct {
	stop func()
	// detail is nil until the snapshot has come.
	detail detail
}

func (r row) turnID() string {
	if r.LatestTurn == nil {
		return ""
	}
	return r.LatestTurn.TurnID
}

// records returns the thread and its blockers.
func (t *thread) records() []protocol.Record {
	shown := t.row.Thread
	shown.Title, shown.LatestReply, shown.Verb, shown.Work = start(shown.Title, maxNameBytes), t.view.latestReply, t.view.verb, t.view.work
	if t.stream != nil && t.stream.detail != nil {
		shown.PendingApprovals, shown.PendingUserInput = 0, 0
		for _, blocker := range t.view.Blockers {
			if blocker.Kind == protocol.BlockerQuestion {
				shown.PendingUserInput++
			} else {
				shown.PendingApprovals++
			}
		}
	}
	var records []protocol.Record
	for _, blocker := range t.view.Blockers {
		records = append(records, protocol.Record{Kind: protocol.KindBlocker, Key: protocol.Key(shown.ID, blocker.RequestID), Blocker: &blocker})
	}
	return append(records, protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(shown.ID), Thread: &shown})
}

func (s *Session) setThread(r row, sequence int64, readReply bool) {
	t := s.threads[r.ID]
	switch {
	case r.hidden || r.ID == "":
		s.removeThread(r.ID)
		return
	case t == nil:
		t = &thread{changed: make(chan struct{})}
		s.countThread(r.ProjectID, 1)
		if s.threads[r.ID] = t; !readReply {
			t.readTurnID = r.turnID()
		}
	case t.row.active && !r.active:
		t.readTurnID = ""
	}
	t.row, t.rowSequence = r, sequence
	s.refresh(t, t.view)
}

func (s *Session) removeThread(id string) {
	t := s.threads[id]
	if t == nil {
		return
	}
	delete(s.threads, id)
	s.countThread(t.row.ProjectID, -1)
	s.unfollow(t)
	s.closeBlockers(t, View{})
	s.publish(protocol.Record{Kind: protocol.KindThread, Key: protocol.Key(id)})
	close(t.changed)
	s.checkSynced()
}

// refresh takes a new view of a thread, tells everyone, and starts or ends its stream.
func (s *Session) refresh(t *thread, view View) {
	s.closeBlockers(t, view)
	t.view = view
	s.publish(t.records()...)
	close(t.changed)
	t.changed = make(chan struct{})
	s.adjustStream(t)
}

func (s *Session) closeBlockers(t *thread, now View) {
	for _, known := range t.view.Blockers {
		if !slices.ContainsFunc(now.Blockers, func(b protocol.Blocker) bool { return b.RequestID == known.RequestID }) {
			s.publish(protocol.Record{Kind: protocol.KindBlocker, Key: protocol.Key(t.row.ID, known.RequestID), Resolved: now.resolved[known.RequestID]})
		}
	}
}

func (s *Session) adjustStream(t *thread) {
	if s.threads[t.row.ID] != t || t.resting {
		return
	}
	quiet := !t.row.active && !t.view.Busy && len(t.view.Blockers) == 0 && t.view.work.Active == 0
	if caughtUp := t.view.latestTurnID == t.row.turnID() || t.view.Sequence >= t.rowSequence; quiet && caughtUp && t.stream != nil && t.stream.detail != nil {
		t.readTurnID = t.row.turnID()
	}
	switch wanted := !quiet || t.waiters > 0 || t.readTurnID != t.row.turnID(); {
	case wanted && t.stream == nil:
		s.follow(t)
	case !wanted:
		s.unfollow(t)
	}
}

func (s *Session) follow(t *thread) {
	following, folded := &stream{}, s.dialect.newDetail(t.row.ID)
	t.stream = following
	following.stop = s.socket.start(subscribeThread, s.subscription(t.row.ID, false), listener{
		item: func(raw json.RawMessage) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			if t.stream != following {
				return nil
			}
			err := folded.apply(raw)
			following.detail = folded
			s.refresh(t, folded.view())
			s.checkSynced()
			return err
		},
		exit: func(exit) { s.rest(t, following) },
	})
}

// rest takes up a stream again a moment after T3 has ended it, as it does when a reader falls behind.
func (s *Session) rest(t *thread, ended *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.stream != ended {
		return
	}
	t.stream, t.resting = nil, true
	s.checkSynced()
	s.socket.clock.AfterFunc(resubscribeAfter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		t.resting = false
		s.adjustStream(t)
	})
}

func (s *Session) unfollow(t *thread) {
	if t.stream != nil {
		t.stream.stop()
		t.stream, t.view.newest = nil, message{}
	}
}

const subscribeThread = "orchestration.subscribeThread"

func (s *Session) subscription(threadID string, whole bool) fields {
	payload := fields{}
	if !whole {
		payload = s.dialect.recent()
	}
	payload["threadId"] = threadID
	return payload
}
