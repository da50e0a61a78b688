package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	maxFrameBytes = 16 << 20
	// maxBacklog is how far a stream's reader may fall behind.
	maxBacklog = 2000
	// recentTurns is the size of a bounded snapshot.
	recentTurns = 10
)

// wire is how one protocol shows the workspace.
type wire interface {
	shell(threads []*Thread, sequence int64) fields
	shellItem(thread *Thread, sequence int64) fields
	snapshot(thread *Thread, turns []Turn, sequence int64) fields
	turnEvents(before, after Turn, at string) []fields
	threadItem(event fields, sequence int64) fields
}

// peer is one socket. Its fields are under the server's lock.
type peer struct {
	out     chan fields
	drop    context.CancelFunc
	streams map[string]*subscriber
}

func (p *peer) send(frame fields) {
	select {
	case p.out <- frame:
	default:
		p.drop()
	}
}

// subscriber is a stream: of a thread, or with no thread id, of the shell. It sends one chunk and waits for its ack.
type subscriber struct {
	*peer
	requestID, threadID string
	backlog             []fields
	waiting             bool
}

func (s *subscriber) push(item fields) {
	s.backlog = append(s.backlog, item)
	if len(s.backlog) > maxBacklog {
		s.drop()
	}
	s.flush()
}

func (s *subscriber) flush() {
	if !s.waiting && len(s.backlog) > 0 {
		s.send(fields{"_tag": "Chunk", "requestId": s.requestID, "values": s.backlog})
		s.backlog = nil
		s.waiting = true
	}
}

type request struct {
	Kind      string          `json:"_tag"`
	ID        string          `json:"id"`
	RequestID string          `json:"requestId"`
	Tag       string          `json:"tag"`
	Payload   json.RawMessage `json:"payload"`
	Headers   []any           `json:"headers"`
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	admitted := s.tickets[r.URL.Query().Get("wsTicket")]
	s.mu.Unlock()
	if s.Protocol == 2 && r.URL.Query().Get("orchestrationProtocol") != "2" {
		http.Error(w, `{"code":"orchestration_protocol_incompatible","orchestrationProtocolVersion":2}`, http.StatusUpgradeRequired)
		return
	}
	if !admitted {
		http.Error(w, "", http.StatusUnauthorized)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(maxFrameBytes)
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	p := &peer{out: make(chan fields, maxBacklog), drop: drop, streams: map[string]*subscriber{}}
	defer s.leave(p)
	go func() {
		for ctx.Err() == nil {
			select {
			case frame := <-p.out:
				_ = wsjson.Write(ctx, conn, frame) // a failure ends the reader too
			case <-ctx.Done():
			}
		}
	}()
	for {
		var message request
		if wsjson.Read(ctx, conn, &message) != nil || (message.Kind == "Request" && message.Headers == nil) {
			return
		}
		s.receive(p, message)
	}
}

func (s *Server) leave(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = slices.DeleteFunc(s.subscribers, func(other *subscriber) bool { return other.peer == p })
}

func (s *Server) receive(p *peer, message request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch stream := p.streams[message.RequestID]; {
	case s.life.Err() != nil:
	case message.Kind == "Request":
		if exit := s.call(p, message); exit != nil {
			p.send(fields{"_tag": "Exit", "requestId": message.ID, "exit": exit})
		}
	case message.Kind == "Ping":
		p.send(fields{"_tag": "Pong"})
	case stream == nil:
	case message.Kind == "Ack":
		stream.waiting = false
		stream.flush()
	case message.Kind == "Interrupt":
		s.subscribers = slices.DeleteFunc(s.subscribers, func(other *subscriber) bool { return other == stream })
		delete(p.streams, message.RequestID)
		p.send(fields{"_tag": "Exit", "requestId": message.RequestID, "exit": fields{"_tag": "Failure", "cause": []fields{{"_tag": "Interrupt"}}}})
	}
}

// call returns a request's exit, or nil once it has become a stream.
func (s *Server) call(p *peer, message request) fields {
	stream := &subscriber{peer: p, requestID: message.ID}
	switch message.Tag {
	case "server.getConfig":
		return succeed(fields{"environment": s.descriptor(), "providers": s.withUsageLimits(s.providers())})
	case "orchestration.getTurnDiff":
		var asked struct {
			ThreadID    string
			ToTurnCount int
		}
		_ = json.Unmarshal(message.Payload, &asked) // then there is no such turn
		return succeed(fields{"diff": diffOf(cmp.Or(s.threads[asked.ThreadID], &Thread{}).turn(asked.ToTurnCount))})
	case "orchestration.getArchivedShellSnapshot":
		return succeed(s.wire.shell(slices.DeleteFunc(s.sortedThreads(), func(t *Thread) bool { return t.ArchivedAt == "" || t.Deleted }), s.sequence))
	case "orchestration.dispatchCommand":
		receipt := s.dispatch(message.Payload)
		if !s.losesReceipt {
			return receipt
		}
		s.losesReceipt = false
		p.drop()
		return nil
	case "assets.persistChatAttachments":
		return s.persist(message.Payload)
	case "terminal.open", "terminal.write":
		return s.terminal(message.Tag, message.Payload)
	case "subscribeServerLifecycle":
		stream.push(fields{"version": 1, "type": "ready", "payload": fields{"at": s.bootedAt}})
		return nil
	case "orchestration.subscribeShell":
		listed := slices.DeleteFunc(s.sortedThreads(), func(t *Thread) bool { return t.ArchivedAt != "" })
		stream.push(fields{"kind": "snapshot", "snapshot": s.wire.shell(listed, s.sequence)})
	case "orchestration.subscribeThread":
		var asked struct {
			ThreadID              string
			TurnLimit             int
			AcceptBoundedSnapshot bool
		}
		_ = json.Unmarshal(message.Payload, &asked) // then there is no such thread
		thread := s.threads[asked.ThreadID]
		if thread == nil || (thread.ArchivedAt != "" && s.Protocol == 1) {
			return fail(fields{"_tag": "OrchestrationGetSnapshotError", "message": "Thread " + asked.ThreadID + " was not found"})
		}
		if s.unreadable[thread.ID] {
			return fail(fields{"_tag": "OrchestrationGetSnapshotError", "message": "Failed to load thread " + thread.ID})
		}
		turns := thread.Turns
		if asked.TurnLimit > 0 || asked.AcceptBoundedSnapshot {
			turns = lastTurns(turns, cmp.Or(asked.TurnLimit, recentTurns))
		}
		stream.threadID = thread.ID
		stream.push(s.wire.snapshot(thread, turns, s.sequence))
	default:
		return die("Unknown request tag: " + message.Tag)
	}
	p.streams[message.ID] = stream
	s.subscribers = append(s.subscribers, stream)
	return nil
}

// lastTurns also keeps any before them that has not ended, or has left a request open.
func lastTurns(turns []Turn, count int) []Turn {
	from := max(len(turns)-count, 0)
	if live := slices.IndexFunc(turns, func(t Turn) bool { return t.CompletedAt == "" || t.leftOpen() }); live >= 0 {
		from = min(from, live)
	}
	return turns[from:]
}
