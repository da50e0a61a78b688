package local

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"agentcontroller/connector/disk"
	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/ledger"
	"agentcontroller/connector/host/local/store"
	"agentcontroller/shared/protocol"
)

// state is what is stored of a thread, besides its transcript.
type state struct {
	ID       string         `json:"id"`
	Folder   string         `json:"folder"`
	Title    string         `json:"title"`
	Agent    string         `json:"agent"`
	Settings agent.Settings `json:"settings"`
	// SessionID is the agent's own name for the conversation, once it has taken a prompt.
	SessionID string `json:"sessionId,omitempty"`
	// ForkOf is the session that it begins with a copy of, up to ForkAt if that is set.
	ForkOf string `json:"forkOf,omitempty"`
	ForkAt string `json:"forkAt,omitempty"`
	// Workplace is where its agent runs, if that is not Folder itself. Worktree is the one around that, if any.
	Workplace string `json:"workplace,omitempty"`
	Worktree  string `json:"worktree,omitempty"`
	// File is set once another process has had the session. What is in it from before OwnUntil, our own process wrote.
	File       *bookmark `json:"file,omitempty"`
	OwnUntil   time.Time `json:"ownUntil,omitzero"`
	Archived   bool      `json:"archived,omitempty"`
	ArchivedAt time.Time `json:"archivedAt,omitzero"`
	// Stopped is true from a stop until the next turn.
	Stopped bool `json:"stopped,omitempty"`

	// Run is set from before a process starts until all that it said has been folded.
	Run *run `json:"run,omitempty"`
	// Prompts are those that have not ended, oldest first.
	Prompts []*prompt `json:"prompts,omitempty"`
	// Turn is the latest.
	Turn     *turn           `json:"turn,omitempty"`
	Reply    *protocol.Reply `json:"reply,omitempty"`
	Cards    []card          `json:"cards,omitempty"`
	Subtasks []host.Subtask  `json:"subtasks,omitempty"`
	Ledger   ledger.Ledger   `json:"ledger,omitzero"`
	// Answers has the ids of the latest answers that were passed on, and of stops.
	Answers []string `json:"answers,omitempty"`
	// Entries counts the transcript's. Unfinished has the ids of those that stream or run.
	Entries    uint64   `json:"entries"`
	Unfinished []string `json:"unfinished,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

type turn struct {
	ID     string `json:"id"`
	State  string `json:"state"`
	Origin string `json:"origin"`
	// Cause is why it failed.
	Cause   string `json:"cause,omitempty"`
	ReplyID string `json:"replyId,omitempty"`
	Verb    string `json:"verb,omitempty"`
	// Running has its steps that have not ended, oldest first.
	Running []runningStep `json:"running,omitempty"`
	// UsedUpUntil is the latest reset of the allowances that ran out during it.
	UsedUpUntil time.Time `json:"usedUpUntil,omitzero"`
	// These are as protocol.Turn has them.
	Limit    *protocol.Limit `json:"limit,omitempty"`
	Fresh    bool            `json:"fresh,omitempty"`
	Attended bool            `json:"attended,omitempty"`
}

type runningStep struct {
	ID         string `json:"id"`
	Doing      string `json:"doing"`
	Background bool   `json:"background,omitempty"`
}

type card struct {
	protocol.Blocker
	// Left is true of one that the agent does not wait on.
	Left bool `json:"left,omitempty"`
	// Theirs is true of one that a terminal shows too. Subject stands for the step that waits.
	Theirs  bool   `json:"theirs,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// thread is one conversation. Its methods need its lock, but for those that say that they take it.
type thread struct {
	host *Host
	// listing keeps two askers from each starting an agent to list its commands. It is taken before mu.
	listing sync.Mutex

	mu sync.Mutex
	state
	// process is nil while there is no Run, and until a stored one has been taken up.
	process *process
	terminal
	// now is when what is being folded happened.
	now time.Time

	unsaved store.Changes
	// dirty is true while the store is behind, and stale while the gateway is. closed has the tombstones that it is owed.
	dirty, stale bool
	closed       []protocol.Record
	// stirred is true from a word, a step or output until the sink has heard of it.
	stirred bool
	// warned is true while the store refuses it.
	warned bool
	// newest is the agent's last message, and stepChanges counts the changes to other entries.
	newest      *store.Entry
	stepChanges int
	// changed is closed, and replaced, at each change.
	changed chan struct{}
	// gone is true once it is deleted, or the host has closed.
	gone bool
}

func newThread(h *Host, stored state) *thread {
	t := &thread{host: h, state: stored, unsaved: store.NoChanges(), changed: make(chan struct{})}
	t.open = map[string]*dialog{}
	if len(t.Cards) > 0 {
		t.graceUntil = h.Clock.Now().Add(returnWithin)
	}
	return t
}

func (t *thread) workplace() string { return cmp.Or(t.Workplace, t.Folder) }

func (t *thread) lock() {
	t.mu.Lock()
	t.now = t.host.Clock.Now()
}

// unlock does what has become due, and tells everyone.
func (t *thread) unlock() {
	defer t.mu.Unlock()
	if t.gone {
		return
	}
	for t.advance() {
	}
	t.serveTools()
	t.setTimer()
	t.register()
	if t.stale {
		t.host.show(t.ID, t.Folder, t.closed, t.records())
		t.stale = false
		t.closed = nil
	}
	if t.stirred {
		t.host.stir(t.ID)
		t.stirred = false
	}
	t.announce()
}

func (t *thread) announce() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// touch notes a change that the store and the gateway must hear of.
func (t *thread) touch() {
	t.dirty = true
	t.stale = true
	t.UpdatedAt = t.now
}

func (t *thread) save() error {
	if !t.dirty {
		return nil
	}
	if t.gone {
		return host.ErrNoThread
	}
	if err := t.host.store.Save(t.ID, t.state, t.unsaved); err != nil {
		return disk.Refused(err)
	}
	t.unsaved = store.NoChanges()
	t.dirty = false
	return nil
}

// saveOrWarn is for a change that the agent's record would bring about again.
func (t *thread) saveOrWarn() {
	err := t.save()
	if err != nil && !t.warned {
		t.host.Log.Warn("Cannot store a thread.", "thread", t.ID, "error", err)
	}
	t.warned = err != nil
}

// await takes the lock, and returns once done is true, the thread is gone, or ctx ends.
func (t *thread) await(ctx context.Context, done func() bool) error {
	for {
		t.mu.Lock()
		finished := t.gone || done()
		changed := t.changed
		t.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitFor is await for at most a while. It reports whether the wait was long enough.
func (t *thread) awaitFor(ctx context.Context, limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer t.host.Clock.AfterFunc(limit, cancel).Stop()
	return t.await(ctx, done) == nil
}

func (t *thread) turnRuns() bool { return t.Turn != nil && t.Turn.State == protocol.TurnRunning }

// busy is true from a prompt until its turn has ended.
func (t *thread) busy() bool { return t.turnRuns() || len(t.Prompts) > 0 }

// idle is true when nothing would be lost with the agent's process.
func (t *thread) idle() bool {
	return !t.busy() && !slices.ContainsFunc(t.Subtasks, host.Subtask.Active) && !slices.ContainsFunc(t.Cards, card.waits)
}

func (c card) waits() bool { return !c.Left }

// visible is false for a thread that no request may reach.
func (t *thread) visible() bool { return !t.gone && !t.Archived && t.host.shares(t.Folder) }

// review takes the lock, takes up a stored run, and follows a change in what the machine allows.
func (t *thread) review() {
	t.lock()
	defer t.unlock()
	if t.gone {
		return
	}
	t.stale = true
	if t.Run != nil && t.process == nil {
		t.resume()
	}
	if t.File != nil && !t.idle() {
		t.look()
	}
	// Nobody could answer its agent any more.
	if !t.host.shares(t.Folder) && (t.Run != nil || t.busy()) {
		t.stop()
		t.saveOrWarn()
	}
}

// letGo takes the lock, and leaves the thread to the next connector. It reports whether an agent goes on.
func (t *thread) letGo() bool {
	t.lock()
	defer t.mu.Unlock()
	if t.gone {
		return false
	}
	if t.process != nil && t.idle() {
		t.endProcess(retiring, "")
	}
	t.saveOrWarn()
	t.leaveLine()
	t.gone = true
	if t.process != nil {
		t.process.stopTimer()
		t.process.Detach()
	}
	t.announce()
	return t.process != nil && t.Run.Ending == ""
}
