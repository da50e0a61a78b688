package t3

import (
	"context"
	"errors"

	"agentcontroller/connector/host"
)

// span is how much of a thread is read. T3 sends all of that in one frame, however large, so a
// thread that has proved too large for one span is read by the next.
type span int

const (
	wholeThread span = iota
	recentTurns
	latestTurn
	// nothing is left of a thread whose latest turn alone is too large.
	nothing
)

// heavyShare is the part of a frame's limit above which recent turns would hold up the socket that approvals use.
const heavyShare = 16

// errTooLarge fails one call or stream, and leaves the socket open.
var errTooLarge = &Refusal{Tag: "TooLarge", Message: "This thread is too large for the connector to read. Open it in T3 Code, or start a new thread."}

// extent is what has been learned about a thread's size.
type extent struct {
	// widest is the most that may fit a frame.
	widest span
	heavy  bool
}

// quick is how much is read to see how a thread stands.
func (e extent) quick() span {
	if e.heavy {
		return max(e.widest, latestTurn)
	}
	return max(e.widest, recentTurns)
}

// learn notes how a read went.
func (s *Session) learn(e *extent, read span, size int, err error) {
	if errors.Is(err, errTooLarge) {
		e.widest = max(e.widest, read+1)
	}
	e.heavy = e.heavy || (read == recentTurns && size > s.socket.frameLimit/heavyShare)
}

// extentOf knows nothing of a thread that the mirror lacks.
func (s *Session) extentOf(threadID string) extent {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.threads[threadID]; t != nil {
		return t.extent
	}
	return extent{}
}

// peek reads a thread afresh: this span of it, or as much of that as fits.
func (s *Session) peek(ctx context.Context, on *socket, threadID string, wanted span) (detail, span, error) {
	for read := max(wanted, s.extentOf(threadID).widest); read < nothing; read++ {
		snapshot, err := on.call(ctx, subscribeThread, s.subscription(threadID, read))
		s.mu.Lock()
		listed := s.threads[threadID]
		if listed != nil {
			s.learn(&listed.extent, read, len(snapshot), err)
		}
		s.mu.Unlock()
		switch _, refused := errors.AsType[*Refusal](err); {
		case errors.Is(err, errTooLarge):
			continue
		case refused && listed == nil:
			return nil, read, host.ErrNoThread
		case err != nil:
			return nil, read, err
		}
		folded := s.dialect.newDetail(threadID)
		return folded, read, folded.apply(snapshot)
	}
	return nil, nothing, errTooLarge
}

// peekQuickly is for how a thread stands now.
func (s *Session) peekQuickly(ctx context.Context, threadID string) (detail, error) {
	folded, _, err := s.peek(ctx, s.socket, threadID, s.extentOf(threadID).quick())
	return folded, err
}

// seek reads as much of a thread as it takes to find a message. Without it, only a read of the whole returns no error.
func (s *Session) seek(ctx context.Context, threadID, messageID string) (detail, error) {
	folded, err := s.peekQuickly(ctx, threadID)
	if err != nil || folded.fate(messageID).Seen {
		return folded, err
	}
	err = s.bulkCall(ctx, func(second *socket) (err error) {
		var read span
		folded, read, err = s.peek(ctx, second, threadID, wholeThread)
		if err == nil && read != wholeThread && !folded.fate(messageID).Seen {
			return errTooLarge
		}
		return err
	})
	return folded, err
}

const subscribeThread = "orchestration.subscribeThread"

func (s *Session) subscription(threadID string, read span) fields {
	payload := fields{}
	if read != wholeThread {
		payload = s.dialect.only(read)
	}
	payload["threadId"] = threadID
	return payload
}
