// Package local is the host that runs agents itself: Claude Code, Codex and any that speak ACP.
//
// It owns what its drivers share: the threads, a queue for each, their transcripts, and the
// agents' processes. A keeper holds each process and records its lines. A thread is stored with
// the offset up to which it has folded that record, so after a crash it folds the rest, and goes on.
//
// A session that the user runs in a terminal is a thread too. While another process holds it, the
// thread folds the agent's own file instead, and reaches the terminal through a hook or a line.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/roster"
	"agentcontroller/connector/host/local/store"
	"agentcontroller/connector/sharing"
	"agentcontroller/shared/protocol"
)

const rereadEvery = 2 * time.Second

// Config is how the host runs.
type Config struct {
	// Dir is absolute. It is made when a folder is first shared.
	Dir     string
	Sharing sharing.File
	// Environment is what agents are given.
	Environment []string
	Drivers     func(machine agent.Machine, added map[string]sharing.Agent) []agent.Driver
	// Tools, if set, returns the command of a thread's MCP server.
	Tools func(threadID string) []string
	// ToolServer, if set, serves an agent that needs no such command. It may keep files in the run's folder.
	ToolServer func(threadID, runFolder string) ToolServer
	// BeforeTurn, if set, must return before an agent gets a prompt that begins a turn. It may be called again after a restart.
	BeforeTurn func(context.Context, host.Turn)
	// MayRest lets it wait for the system's word of a change, which cannot be done in virtual time.
	MayRest bool
	// Keepers and StandIn are set only by the simulation.
	Keepers Keepers
	StandIn agent.StandIn
	Clock   clockwork.Clock
	Log     *slog.Logger
}

// Host implements host.Host. A thread's lock is taken before the host's.
type Host struct {
	Config
	machine agent.Machine
	agents  *roster.Roster
	// life ends with Close, and working is what Close waits for.
	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup
	// processes counts the agents that run.
	processes atomic.Int32
	// rereading keeps changes of the settings in order.
	rereading sync.Mutex

	mu sync.Mutex
	// store is nil until a folder has been shared. Until then, no agent is looked for.
	store    *store.Store[state]
	settings sharing.Settings
	threads  map[string]*thread
	// shown has the records of each thread that is not archived, and sink is set once the host runs.
	shown map[string]shownThread
	sink  host.Sink
	// grown is closed, and replaced, when a thread is made.
	grown chan struct{}
	watching
}

type shownThread struct {
	folder  string
	records []protocol.Record
}

// Open reads the threads, and takes up the agents that still run.
func Open(config Config) (*Host, error) {
	home, _ := os.UserHomeDir() // with none, an agent says what it lacks
	if config.Keepers == nil {
		config.Keepers = realKeepers{}
	}
	h := &Host{
		Config:   config,
		machine:  agent.Machine{Environment: config.Environment, Home: home, Scratch: filepath.Join(config.Dir, "scratch"), StandIn: config.StandIn},
		threads:  map[string]*thread{},
		shown:    map[string]shownThread{},
		grown:    make(chan struct{}),
		watching: newWatching(),
	}
	h.life, h.end = context.WithCancel(context.Background())
	h.agents = &roster.Roster{Config: roster.Config{
		Life: h.life, Go: h.working.Go, Clock: h.Clock, Log: h.Log, Learned: h.showAgents, Answered: h.reviewAll,
	}}
	_, err := os.Stat(store.Path(h.Dir))
	if err := h.reread(!errors.Is(err, fs.ErrNotExist)); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Name implements host.Host.
func (h *Host) Name() string { return protocol.HostLocal }

// Changed implements host.Host.
func (h *Host) Changed() <-chan struct{} { return nil }

// Ping implements host.Host.
func (h *Host) Ping(context.Context) error { return nil }

// RefreshCatalogue implements host.Host.
func (h *Host) RefreshCatalogue(ctx context.Context) error {
	h.agents.Refresh(ctx)
	return nil
}

// Owns implements host.Host.
func (h *Host) Owns(threadID, instanceID string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.threads[threadID] != nil || (len(h.settings.Projects) > 0 && h.agents.Driver(instanceID) != nil)
}

// Run implements host.Host.
func (h *Host) Run(ctx context.Context, sink host.Sink) error {
	h.mu.Lock()
	h.sink = sink
	h.showAll()
	h.mu.Unlock()
	ticker := h.Clock.NewTicker(rereadEvery)
	defer ticker.Stop()
	for warned := ""; ; {
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := h.reread(false); err != nil && err.Error() != warned {
			warned = err.Error()
			h.Log.Warn("What is shared stays as it was.", "error", err)
		}
	}
}

// Close lets go of the agents that work, which go on, and ends those that are idle.
func (h *Host) Close() {
	h.end()
	working := 0
	for _, t := range h.allThreads() {
		if t.letGo() {
			working++
		}
	}
	if working > 0 {
		h.Log.Info("Agents go on working, and are taken up again at the next start.", "agents", working)
	}
	h.working.Wait()
	if h.store != nil {
		h.store.Close()
	}
}

// reread takes up a change of the settings. The store is opened once anything is shared, or if it exists.
func (h *Host) reread(hasStore bool) error {
	h.rereading.Lock()
	defer h.rereading.Unlock()
	settings, err := h.Sharing.Read()
	if err != nil {
		return err
	}
	opening := h.store == nil && (hasStore || len(settings.Projects) > 0)
	if !opening && reflect.DeepEqual(settings, h.settings) {
		return nil
	}
	if opening {
		if err := h.openStore(); err != nil {
			return err
		}
	}
	h.mu.Lock()
	h.settings = settings
	h.agents.Set(settings, h.Drivers(h.machine, settings.Agents))
	h.showAll()
	h.mu.Unlock()
	h.reviewAll()
	h.watchAnew()
	return nil
}

func (h *Host) reviewAll() {
	for _, t := range h.allThreads() {
		t.review()
	}
}

func (h *Host) openStore() error {
	if err := os.MkdirAll(h.machine.Scratch, 0o700); err != nil {
		return err
	}
	opened, threads, err := store.Open[state](h.Dir, h.Clock.Now())
	if err != nil {
		return err
	}
	if err := h.agents.Load(opened); err != nil {
		opened.Close()
		return fmt.Errorf("read %s: %w", store.Path(h.Dir), err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.store = opened
	var inUse []string
	for _, stored := range threads {
		h.threads[stored.ID] = newThread(h, stored)
		if stored.Run != nil {
			inUse = append(inUse, stored.Run.Launch.RunID)
		}
	}
	return endRuns(h.Keepers, h.Dir, inUse)
}

func runsFolder(dir string) string { return filepath.Join(dir, "runs") }

// endRuns ends every agent but those named, and deletes what it has left.
func endRuns(keepers Keepers, dir string, except []string) (err error) {
	entries, _ := os.ReadDir(runsFolder(dir)) // there is none before the first run
	for _, entry := range entries {
		if !slices.Contains(except, entry.Name()) {
			run := keepers.Attach(filepath.Join(runsFolder(dir), entry.Name()))
			run.Kill()
			_, gone := run.Signals()
			select {
			case <-gone:
			case <-time.After(endWithin): // its keeper goes on trying
			}
			err = errors.Join(err, run.Remove())
		}
	}
	return err
}

// Forget ends the agents of a host that is not running, and deletes its threads. The agents' own files stay.
func Forget(dir string) error {
	if _, err := os.Stat(store.Path(dir)); err != nil {
		return nil //nolint:nilerr // then the folder is not ours
	}
	if err := endRuns(realKeepers{}, dir, nil); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func (h *Host) allThreads() []*thread {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.threads))
}

func (h *Host) thread(id string) *thread {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.threads[id]
}

func (h *Host) shares(folder string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.settings.Shares(folder)
}

// locate reads the disk, so it holds the host's lock only to see what is shared.
func (h *Host) locate(folder string) (place sharing.Place, shared bool) {
	h.mu.Lock()
	settings := h.settings
	h.mu.Unlock()
	return settings.Locate(folder)
}

// isOutside reports whether a folder is known, and belongs to no shared one.
func (h *Host) isOutside(folder string) bool {
	_, shared := h.locate(folder)
	return folder != "" && !shared
}
