// Package sim is a stand-in for T3 Code, with a scripted agent, for demos and
// tests. It speaks either protocol, and copies the quirks that a client must
// survive: it ignores the mode on a prompt, hangs when a turn that waits is
// interrupted, and on protocol 1 shows a turn as running after a restart.
package sim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The threads that a new workspace has.
const (
	// MainThread asks for approvals.
	MainThread = "thread-main"
	// FullAccessThread starts in full-access, as many real threads do.
	FullAccessThread = "thread-full-access"
	// MainTitle is what MainThread is called.
	MainTitle = "Simulated: retry failed uploads"
	projectID = "project-simulated"
)

// Ids that give an added thread a trait on protocol 2.
const (
	// SubagentThread is a subagent's.
	SubagentThread = "thread-subagent"
	// FixedModeThread has an agent that cannot change its mode during a turn, as Claude cannot.
	FixedModeThread = "thread-fixed-mode"
)

// Config is how a simulator runs.
type Config struct {
	// BaseDir keeps its history, so that it can restart.
	BaseDir string
	// Protocol is 1 or 2.
	Protocol int
	Clock    clockwork.Clock
	// TwoProviders adds SecondProvider.
	TwoProviders bool
	// OnPrompt, if set, hears each prompt as it is recorded. It must not wait.
	OnPrompt func(Turn)
	// Tools, if set, is the MCP server that a thread's agent has been given.
	Tools func(threadID string) *mcp.Server
}

// Server is one simulated T3.
type Server struct {
	Config
	wire     wire
	bootedAt string
	// life ends the agents.
	life   context.Context
	agents sync.WaitGroup

	mu sync.Mutex
	*history
	lastStamp   time.Time
	subscribers []*subscriber
	tickets     map[string]bool
	terminals   map[string]bool
	pictures    map[string]Attachment
	// signals wakes the agent of each running turn.
	signals map[string]chan struct{}
	// These are faults that a test has asked for.
	unreadable   map[string]bool
	refusedType  string
	losesReceipt bool
}

// Open reads a base folder, or starts a workspace in it.
func Open(config Config) (*Server, error) {
	s := &Server{
		Config: config, wire: wire2{Workspace(config.BaseDir)},
		tickets: map[string]bool{}, terminals: map[string]bool{}, pictures: map[string]Attachment{}, signals: map[string]chan struct{}{},
		unreadable: map[string]bool{},
	}
	switch config.Protocol {
	case 1:
		s.wire = wire1{Workspace(config.BaseDir)}
	case 2:
	default:
		return nil, fmt.Errorf("the protocol must be 1 or 2, not %d", config.Protocol)
	}
	var err error
	if s.history, err = openHistory(config.BaseDir); err != nil {
		return nil, err
	}
	if err := furnish(Workspace(config.BaseDir)); err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	s.lastStamp, _ = time.Parse(time.RFC3339, s.latestAt) // a new history has none
	if s.environmentID == "" {
		s.commit(change{EnvironmentID: newID()})
		s.AddThread(FullAccessThread, "Simulated: full access", "full-access")
		s.AddThread(MainThread, MainTitle, "approval-required")
	}
	s.bootedAt = s.stamp()
	return s, nil
}

// Serve answers on a listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer s.file.Close()
	defer s.agents.Wait()
	defer cancel()
	s.mu.Lock()
	s.life = ctx
	s.buryTurns()
	s.mu.Unlock()
	statePath, err := s.writeStateFile("http://" + listener.Addr().String())
	if err != nil {
		return err
	}
	defer os.Remove(statePath)
	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// stamp returns the time. It never repeats, since protocol 1 links a turn to its prompt by it.
func (s *Server) stamp() string {
	now := s.Clock.Now().UTC().Truncate(time.Millisecond)
	if !now.After(s.lastStamp) {
		now = s.lastStamp.Add(time.Millisecond)
	}
	s.lastStamp = now
	return now.Format("2006-01-02T15:04:05.000Z")
}

// AddThread adds a thread, as a person at the machine would.
func (s *Server) AddThread(id, title, mode string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(change{Thread: &Thread{ID: id, Title: title, Mode: mode, CreatedAt: s.stamp()}})
}

// Archive archives a thread, as a person at the machine would.
func (s *Server) Archive(threadID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	archived := *s.threads[threadID]
	archived.ArchivedAt = s.stamp()
	s.commit(change{Thread: &archived})
}

// SetWorktree gives a thread a folder of its own.
func (s *Server) SetWorktree(threadID, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	moved := *s.threads[threadID]
	moved.Worktree = path
	s.commit(change{Thread: &moved})
}

// Type sends a prompt, as a person at the machine would.
func (s *Server) Type(threadID, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prompt(s.threads[threadID], newID(), newID(), text, s.threads[threadID].Model)
}

// Hurry ends the wait of a thread's SLOW agent.
func (s *Server) Hurry(threadID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wake(threadID)
}

// commit records a change, and tells every stream that it concerns.
func (s *Server) commit(c change) {
	c.At = s.stamp()
	var events []fields
	var thread *Thread
	switch {
	case c.Turn != nil:
		thread = s.threads[c.Turn.ThreadID]
		events = s.wire.turnEvents(thread.turn(c.Turn.Number), *c.Turn, c.At)
	case c.Thread != nil:
		thread = c.Thread
	}
	c.Sequence = s.sequence + int64(len(events)) + 1
	s.record(c)
	if thread == nil {
		return
	}
	thread = s.threads[thread.ID]
	for _, subscriber := range s.subscribers {
		switch subscriber.threadID {
		case "":
			subscriber.push(s.wire.shellItem(thread, c.Sequence))
		case thread.ID:
			if len(events) > maxBacklog/2 { // as T3 does for a reader that is far behind
				subscriber.push(s.wire.snapshot(thread, lastTurns(thread.Turns, recentTurns), c.Sequence))
				continue
			}
			for i, event := range events {
				subscriber.push(s.wire.threadItem(event, c.Sequence-int64(len(events)-1-i)))
			}
		}
	}
}
