// Package jobs runs processes that outlast their turn, and the connector too. Each has a supervisor,
// which is this program again, and a folder through which the two talk. No process id is ever stored.
package jobs

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"agentcontroller/shared/protocol"
)

// The files of a job's folder.
const (
	orderFile = "order.json"
	// stateFile is a protocol.JobReport, which only the holder of lockFile writes.
	stateFile = "state.json"
	lockFile  = "lock"
	logFile   = "output.log"
	olderLog  = "output.1.log"
	// These two are marks: that it must stop, and that the gateway has its end.
	cancelFile = "cancel"
	storedFile = "stored"
)

type folder string

type order struct {
	ThreadID string `json:"threadId"`
	protocol.JobCommand
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) lock() *flock.Flock { return flock.New(f.path(lockFile)) }

func (f folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (f folder) mark(name string) error { return os.WriteFile(f.path(name), nil, 0o600) }

// unwanted is also true once the folder has been deleted, as agentctl disconnect does.
func (f folder) unwanted() bool { return f.has(cancelFile) || !f.has(orderFile) }

func (f folder) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomic.WriteFile(f.path(name), bytes.NewReader(data))
}

// read gives the zero value for a file that is missing or damaged.
func read[T any](f folder, name string) (value T) {
	data, _ := os.ReadFile(f.path(name))
	_ = json.Unmarshal(data, &value)
	return value
}

func ended(state protocol.JobReport) bool { return state.State != "" && state.Final() }

// settle gives a job that has no supervisor its end. A supervisor that comes later finds that, and runs nothing.
func (f folder) settle() error {
	lock := f.lock()
	if free, err := lock.TryLock(); !free {
		return err
	}
	defer lock.Close()
	state := read[protocol.JobReport](f, stateFile)
	switch {
	case ended(state):
		return nil
	case f.has(stateFile):
		state.State = protocol.JobUnknown
		state.Detail = "The process that watched it was killed, or the machine restarted."
	case f.has(cancelFile):
		state.State = protocol.JobCancelled
		state.Detail = neverStarted
	default:
		state.State = protocol.JobFailed
		state.Detail = "It never started, since the process that was to watch it did not."
	}
	return f.write(stateFile, state)
}

const neverStarted = "It was cancelled before it started."
