// Package repo is what the connector does in a thread's folder, whichever host runs the thread: review, ship and undo.
//
// It stands around each host. A launch gets its worktree, a prompt and an approval their checkpoint, and a
// record what is known of its folder. It reaches only folders that the machine shares.
package repo

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/hosts"
	"agentcontroller/connector/repo/checkpoint"
	"agentcontroller/connector/repo/review"
	"agentcontroller/connector/sharing"
	"agentcontroller/connector/shelf"
	"agentcontroller/shared/protocol"
)

// Config is how the service runs.
type Config struct {
	// Dir is the connector's state folder, as an absolute path. Nothing is made in it until a shared folder is worked in.
	Dir     string
	Sharing sharing.File
	// Environment is what git is given.
	Environment []string
	Clock       clockwork.Clock
	Log         *slog.Logger
}

// Service has the folders of one connector.
type Service struct {
	Config
	// Hosts is there once attached has closed. It is never called with mu held.
	Hosts       *hosts.Set
	attached    chan struct{}
	checkpoints *checkpoint.Store
	notes       *shelf.Shelf[threadNotes]
	pager       review.Pager
	shipping
	// life ends with Close, and working is what Close waits for.
	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup

	mu sync.Mutex
	annotations
	occupancy
}

// threadNotes is what is remembered of a thread besides its checkpoints.
type threadNotes struct {
	Branch      string                 `json:"branch,omitempty"`
	Changed     *protocol.ChangeTotals `json:"changed,omitempty"`
	UndoProblem string                 `json:"undoProblem,omitempty"`
	// Told is the checkpoint before the last restore that its agent has heard of.
	Told string `json:"told,omitempty"`
}

func notesPath(dir string) string { return filepath.Join(dir, "thread-notes.db") }

// Open runs nothing yet.
func Open(config Config) (*Service, error) {
	notes, err := shelf.Open[threadNotes](notesPath(config.Dir))
	if err != nil {
		return nil, err
	}
	s := &Service{Config: config, notes: notes, attached: make(chan struct{}), occupancy: newOccupancy()}
	if err := s.openShipping(); err != nil {
		notes.Close()
		return nil, err
	}
	s.checkpoints = checkpoint.New(CheckpointsPath(config.Dir), checkpoint.DefaultLimits, config.Clock)
	s.life, s.end = context.WithCancel(context.Background())
	s.Reset()
	return s, nil
}

// Attach gives it the hosts, which are made after it. It comes before any of them runs.
func (s *Service) Attach(set *hosts.Set) {
	s.Hosts = set
	close(s.attached)
}

// Close ends its work, and releases its files.
func (s *Service) Close() {
	s.end()
	s.working.Wait()
	s.checkpoints.Close()
	s.notes.Close()
	s.closeShipping()
}

// Forget deletes what a connector knew of its threads. Worktrees and checkpoints stay.
func Forget(dir string) error {
	if err := os.Remove(notesPath(dir)); !errors.Is(err, fs.ErrNotExist) && err != nil {
		return err
	}
	return forgetShipping(dir)
}

// note changes a thread's notes, and shows that on its record.
func (s *Service) note(threadID string, change func(*threadNotes)) {
	s.warn("Cannot store what is known of a thread's folder.", s.notes.Update(threadID, change))
	s.Hosts.Refresh(protocol.KindThread, protocol.Key(threadID))
}

func (s *Service) warn(message string, err error) {
	if err != nil && s.life.Err() == nil {
		s.Log.Warn(message, "error", err)
	}
}
