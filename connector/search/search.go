// Package search finds words in the prompts and replies of a machine's threads, whichever hosts run them.
//
// Its index is only a copy of what the hosts have. It is built and brought up to date when someone searches, and anew if it is damaged.
package search

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/connector/hosts"
	"agentcontroller/shared/protocol"
)

// catchUpWithin is how long a search waits for the index, before it answers from what is there.
const catchUpWithin = 2 * time.Second

// Config is how an index runs.
type Config struct {
	// Dir is the connector's state folder, as an absolute path. Nothing is made in it before the first search.
	Dir string
	// Listed returns the threads that may be searched, and the hosts that have said which they have.
	Listed func() (threads []hosts.Placed, hostNames []string)
	Clock  clockwork.Clock
	Log    *slog.Logger
}

// Index is one machine's.
type Index struct {
	Config
	// life ends with Close, and working is what Close waits for.
	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup

	// using is held to read while the store is used, and to write while a damaged one is replaced.
	using sync.RWMutex
	store store

	mu sync.Mutex
	// due has the threads to read, and unread the ids of those that are being read, or could not be.
	due    map[string]hosts.Placed
	unread map[string]bool
	// order has the ids of those that are due, the newest last. It is empty when it has to be made anew.
	order []string
	// sweepDue is true if a thread may have gone.
	sweepDue bool
	// idle is nil while no work runs, and closes when that has run out.
	idle chan struct{}
}

// New opens nothing yet.
func New(config Config) *Index {
	x := &Index{Config: config, store: newStore(config.Dir), due: map[string]hosts.Placed{}, unread: map[string]bool{}}
	x.life, x.end = context.WithCancel(context.Background())
	return x
}

// Close ends its work, and releases its file.
func (x *Index) Close() {
	x.mu.Lock()
	x.end()
	x.mu.Unlock()
	x.working.Wait()
	x.store.Close()
}

// Search returns the newest messages that have every typed word, in one thread or with "" in all.
func (x *Index) Search(ctx context.Context, typed, threadID string) (protocol.Hits, error) {
	q := parse(typed)
	if len(q) == 0 {
		return protocol.Hits{Hits: []protocol.Hit{}}, nil
	}
	patience := x.Clock.NewTimer(catchUpWithin)
	defer patience.Stop()
	found, err := x.search(ctx, q, threadID, patience.Chan())
	if isDamage(err) { // it is empty now
		patience.Reset(catchUpWithin / 2)
		return x.search(ctx, q, threadID, patience.Chan())
	}
	return found, err
}

func (x *Index) search(ctx context.Context, q query, threadID string, late <-chan time.Time) (found protocol.Hits, _ error) {
	idle, err := x.catchUp(ctx)
	if err != nil {
		return found, err
	}
	if idle != nil {
		select {
		case <-idle:
		case <-late:
		case <-ctx.Done():
		}
	}
	threads, _ := x.Listed()
	titles := map[string]string{}
	unindexed := 0
	x.mu.Lock()
	for _, thread := range threads {
		if threadID != "" && thread.ID != threadID {
			continue
		}
		titles[thread.ID] = thread.Title
		if _, due := x.due[thread.ID]; due || x.unread[thread.ID] {
			unindexed++
		}
	}
	x.mu.Unlock()
	err = x.use(func(s store) (err error) {
		found, err = s.find(ctx, q, titles)
		return err
	})
	found.Unindexed = unindexed
	return found, err
}

// catchUp has the threads read that have changed. It returns what closes when they are, or nil if none has.
func (x *Index) catchUp(ctx context.Context) (idle <-chan struct{}, _ error) {
	known, err := x.known(ctx)
	if err != nil {
		return nil, err
	}
	threads, _ := x.Listed()
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, thread := range threads {
		if version := versionOf(thread.Thread); version == "" || version != known[thread.ID].version {
			x.makeDue(thread)
			idle = x.startWork()
		}
	}
	return idle, nil
}

func (x *Index) known(ctx context.Context) (known map[string]progress, err error) {
	err = x.use(func(s store) (err error) {
		known, err = s.threads(ctx)
		return err
	})
	return known, err
}

// Sweep has the text of the threads that are no longer listed taken out of the index. It does not wait.
func (x *Index) Sweep() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.sweepDue = true
	x.startWork()
}

// makeDue needs the lock.
func (x *Index) makeDue(thread hosts.Placed) {
	x.due[thread.ID] = thread
	x.order = nil
}

// startWork needs the lock.
func (x *Index) startWork() (idle <-chan struct{}) {
	if x.idle == nil && x.life.Err() == nil {
		x.idle = make(chan struct{})
		x.working.Go(func() {
			for job := x.nextJob(); job != nil; job = x.nextJob() {
				if err := job(); err != nil && x.life.Err() == nil {
					x.Log.Debug("The search index is behind.", "error", err)
				}
			}
		})
	}
	return x.idle
}

// nextJob ends the work if there is none. Of the threads, the newest comes first.
func (x *Index) nextJob() func() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.life.Err() != nil, !x.sweepDue && len(x.due) == 0:
		close(x.idle)
		x.idle = nil
		return nil
	case x.sweepDue:
		x.sweepDue = false
		return x.sweep
	}
	if len(x.order) == 0 {
		x.order = slices.SortedFunc(maps.Keys(x.due), func(a, b string) int { return cmp.Compare(x.due[a].UpdatedAt, x.due[b].UpdatedAt) })
	}
	newest := x.due[x.order[len(x.order)-1]]
	x.order = x.order[:len(x.order)-1]
	delete(x.due, newest.ID)
	x.unread[newest.ID] = true
	return func() error { return x.read(newest) }
}

func (x *Index) read(thread hosts.Placed) error {
	err := x.use(func(s store) error { return s.read(x.life, thread) })
	x.mu.Lock()
	defer x.mu.Unlock()
	if gone := errors.Is(err, host.ErrNoThread); gone || err == nil {
		delete(x.unread, thread.ID)
		x.sweepDue = x.sweepDue || gone
	}
	return err
}

// sweep spares the threads of a host that has yet to list its own.
func (x *Index) sweep() error {
	return x.use(func(s store) error {
		if !s.Exists() {
			return nil
		}
		known, err := s.threads(x.life)
		if err != nil {
			return err
		}
		threads, hostNames := x.Listed()
		for _, thread := range threads {
			delete(known, thread.ID)
		}
		maps.DeleteFunc(known, func(_ string, p progress) bool { return !slices.Contains(hostNames, p.host) })
		if len(known) == 0 {
			return nil
		}
		return s.drop(x.life, slices.Collect(maps.Keys(known)))
	})
}

// use replaces a store that turns out to be damaged with an empty one, and still returns that error.
func (x *Index) use(work func(store) error) error {
	x.using.RLock()
	used := x.store
	err := work(used)
	x.using.RUnlock()
	if !isDamage(err) {
		return err
	}
	x.using.Lock()
	defer x.using.Unlock()
	if x.store != used {
		return err
	}
	x.Log.Warn("The search index is damaged, and is built anew.", "error", err)
	used.Close()
	x.store = newStore(x.Dir)
	threads, _ := x.Listed()
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, thread := range threads {
		x.makeDue(thread)
	}
	x.startWork()
	return errors.Join(err, Forget(x.Dir))
}
