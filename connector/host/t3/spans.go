package t3

import (
	"context"
	"errors"

	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/connector/host/t3/rpc"

	"agentcontroller/connector/host"
)

// heavyShare is the part of a frame's limit above which recent turns would hold up the socket that approvals use.
const heavyShare = 16

// extent is what has been learned about a thread's size.
type extent struct {
	// widest is the most that may fit a frame.
	widest dialect.Span
	heavy  bool
}

// quick is how much is read to see how a thread stands.
func (e extent) quick() dialect.Span {
	if e.heavy {
		return max(e.widest, dialect.LatestTurn)
	}
	return max(e.widest, dialect.RecentTurns)
}

// learn notes how a read went.
func (s *Session) learn(e *extent, read dialect.Span, size int, err error) {
	if errors.Is(err, rpc.ErrTooLarge) {
		e.widest = max(e.widest, read+1)
	}
	e.heavy = e.heavy || (read == dialect.RecentTurns && size > s.socket.FrameLimit()/heavyShare)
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
func (s *Session) peek(ctx context.Context, on socket, threadID string, wanted dialect.Span) (dialect.Detail, dialect.Span, error) {
	for read := max(wanted, s.extentOf(threadID).widest); read < dialect.Nothing; read++ {
		snapshot, err := on.Call(ctx, dialect.SubscribeThread, s.subscription(threadID, read))
		s.mu.Lock()
		listed := s.threads[threadID]
		if listed != nil {
			s.learn(&listed.extent, read, len(snapshot), err)
		}
		s.mu.Unlock()
		switch _, refused := errors.AsType[*rpc.Refusal](err); {
		case errors.Is(err, rpc.ErrTooLarge):
			continue
		case refused && listed == nil:
			return nil, read, host.ErrNoThread
		case err != nil:
			return nil, read, err
		}
		folded := s.dialect.NewDetail(threadID)
		return folded, read, folded.Apply(snapshot)
	}
	return nil, dialect.Nothing, rpc.ErrTooLarge
}

// peekQuickly is for how a thread stands now.
func (s *Session) peekQuickly(ctx context.Context, threadID string) (dialect.Detail, error) {
	folded, _, err := s.peek(ctx, s.socket, threadID, s.extentOf(threadID).quick())
	return folded, err
}

// seek reads as much of a thread as it takes to find a message. Without it, only a read of the whole returns no error.
func (s *Session) seek(ctx context.Context, threadID, messageID string) (dialect.Detail, error) {
	folded, err := s.peekQuickly(ctx, threadID)
	if err != nil || folded.Fate(messageID).Seen {
		return folded, err
	}
	err = s.bulkCall(ctx, func(second socket) (err error) {
		var read dialect.Span
		folded, read, err = s.peek(ctx, second, threadID, dialect.WholeThread)
		if err == nil && read != dialect.WholeThread && !folded.Fate(messageID).Seen {
			return rpc.ErrTooLarge
		}
		return err
	})
	return folded, err
}

func (s *Session) subscription(threadID string, read dialect.Span) fields {
	payload := fields{}
	if read != dialect.WholeThread {
		payload = s.dialect.Only(read)
	}
	payload["threadId"] = threadID
	return payload
}
