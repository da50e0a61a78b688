package jobs

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"agentcontroller/connector/journal"
	"agentcontroller/connector/link"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

const (
	// keepFor is how long a job's log stays after the gateway has its end.
	keepFor = 7 * 24 * time.Hour
	// Each report is a write at the gateway, so they thin out as a job goes on.
	quickestReports = time.Second
	slowestReports  = 30 * time.Second
)

// plainID can name a folder.
var plainID = lazy.Regexp(`^[\w-]{1,64}$`)

// Keeper is the connector's side: it starts each job once, and tells the gateway what it finds in their folders.
type Keeper struct {
	Root    string
	Journal *journal.Journal
	Link    *link.Link
	Log     *slog.Logger
	// StandIn is set only by the simulation.
	StandIn StandIn

	mu sync.Mutex
	// watched holds the jobs whose end has not been reported.
	watched map[string]*watch
	// wake starts the looking again, which rests while there is no job.
	wake chan struct{}
}

type watch struct {
	threadID string
	// supervised is open while a supervisor of ours lives, which may not have its lock yet.
	supervised chan struct{}
	sent       protocol.JobReport
	sentAt     time.Time
}

// Resume takes up what an earlier run left.
func (k *Keeper) Resume() {
	k.watched = map[string]*watch{}
	k.wake = make(chan struct{}, 1)
	k.Root, _ = filepath.Abs(k.Root) // it fails only with no working folder, and then so does the journal
	for _, id := range k.prune() {
		k.watched[id] = &watch{threadID: read[order](k.folder(id), orderFile).ThreadID}
	}
}

// prune deletes old logs, and returns the jobs whose end the gateway lacks.
func (k *Keeper) prune() (open []string) {
	entries, _ := os.ReadDir(k.Root) // there is none before the first job
	for _, entry := range entries {
		f := k.folder(entry.Name())
		if stored, err := os.Stat(f.path(storedFile)); err != nil {
			open = append(open, entry.Name())
		} else if time.Since(stored.ModTime()) > keepFor {
			k.warn(os.RemoveAll(string(f)))
		}
	}
	return open
}

func (k *Keeper) folder(id string) folder { return folder(filepath.Join(k.Root, id)) }

func (k *Keeper) warn(err error) {
	if err != nil {
		k.Log.Warn("Cannot keep a job.", "error", err)
	}
}

// Handle takes an order, which may be a repeat, and has it answered. After an error the gateway posts it again.
func (k *Keeper) Handle(request protocol.Request) {
	asked := request.Payload.Job
	if asked == nil || !plainID().MatchString(asked.ID) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	w := &watch{threadID: request.ThreadID}
	f := k.folder(asked.ID)
	if earlier := k.watched[asked.ID]; earlier != nil {
		w.supervised = earlier.supervised
	}
	var err error
	if asked.Start != nil && !f.has(orderFile) {
		err = k.start(f, request, w)
	} else if asked.Cancel && f.has(orderFile) {
		err = f.mark(cancelFile)
	}
	k.warn(err)
	if err == nil {
		k.watched[asked.ID] = w
	}
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// start goes by the journal too, so that a job whose folder is lost does not run again.
func (k *Keeper) start(f folder, request protocol.Request, w *watch) error {
	asked := request.Payload.Job
	key := "job/" + request.Payload.Job.ID
	if entry, err := k.Journal.Get(key); err != nil || entry.Begun {
		return err
	}
	k.prune()
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	if err := f.write(orderFile, order{request.ThreadID, *asked.Start}); err != nil {
		return err
	}
	if err := k.Journal.Update(func(e *journal.Entry) {
		e.Begun = true
		e.StoredAt = k.Link.Now()
	}, key); err != nil {
		return err
	}
	if asked.Cancel {
		return f.mark(cancelFile)
	}
	if !k.Link.Now().Before(request.DeadlineAt) {
		return f.write(stateFile, protocol.JobReport{State: protocol.JobFailed, Detail: "It never started, since it reached the machine too late."})
	}
	wait, err := k.spawn(f)
	if err != nil {
		return f.write(stateFile, protocol.JobReport{State: protocol.JobFailed, Detail: "It could not start: " + err.Error() + "."})
	}
	supervised := make(chan struct{})
	w.supervised = supervised
	go func() { // it may outlast us
		_ = wait()
		close(supervised)
	}()
	return nil
}

// Run reports until ctx ends, and leaves the jobs running. It goes by the real clock, as they do.
func (k *Keeper) Run(ctx context.Context) {
	for ctx.Err() == nil {
		var again <-chan time.Time
		if k.lookAtAll() {
			again = time.After(lookEvery)
		}
		select {
		case <-again:
		case <-k.wake:
		case <-ctx.Done():
		}
	}
}

func (k *Keeper) lookAtAll() (someGoOn bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id, w := range k.watched {
		if k.look(id, w) {
			delete(k.watched, id)
		}
	}
	return len(k.watched) > 0
}

// look reports what is new of a job, and returns whether that was its end.
func (k *Keeper) look(id string, w *watch) bool {
	f := k.folder(id)
	report := protocol.JobReport{State: protocol.JobUnknown, Detail: "The machine no longer has its files."}
	if f.has(orderFile) {
		if !w.hasOurSupervisor() {
			k.warn(f.settle())
		}
		report = read[protocol.JobReport](f, stateFile)
	}
	pause := min(max(time.Since(report.StartedAt)/30, quickestReports), slowestReports)
	if report.State == "" || (report.State == w.sent.State && time.Since(w.sentAt) < pause) {
		return false
	}
	report.ID = id
	report.ThreadID = w.threadID
	report.Tail = f.tail()
	w.sentAt = time.Now()
	if f.has(logFile) {
		report.LogPath = f.path(logFile)
	}
	if report.State != w.sent.State || report.Tail != w.sent.Tail {
		w.sent = report
		k.Link.ReportJob(report, func() {
			if err := f.markStored(report); !errors.Is(err, os.ErrNotExist) {
				k.warn(err)
			}
		})
	}
	return report.Final()
}

func (f folder) markStored(report protocol.JobReport) error {
	if !report.Final() {
		return nil
	}
	return f.mark(storedFile)
}

func (w *watch) hasOurSupervisor() bool {
	select {
	case <-w.supervised:
		return false
	default:
		return w.supervised != nil
	}
}
