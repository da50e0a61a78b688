package agents

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"agentcontroller/connector/jsonfile"
)

const (
	maxExecutions = 256
	// rejoinWithin is how long the same input means the same call, while its end is not known.
	rejoinWithin = 15 * time.Minute
)

// execution is a call that runs something, under the id by which the gateway runs it once.
type execution struct {
	// Key stands for its input.
	Key       string    `json:"key"`
	RequestID string    `json:"requestId"`
	StartedAt time.Time `json:"startedAt"`
	// AskedAs is the id of the message that last asked for it, where messages may be given again.
	AskedAs string `json:"askedAs,omitempty"`
	// Ended is true once the agent has been, or is being, told how it ended.
	Ended bool `json:"ended,omitempty"`
	// inHand is true while a tool call works on it.
	inHand bool
}

// executions are the latest of one agent. With a file, they outlast this process.
type executions struct {
	file string

	mu     sync.Mutex
	latest []*execution
}

// take returns the execution that a tool call goes on with, which then may have run, or else a new one. It is stored first.
func (x *executions) take(key, askedAs string, now time.Time) (_ *execution, mayHaveRun bool, _ error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.latest == nil && x.file != "" {
		if err := jsonfile.Read(x.file, &x.latest); err != nil {
			return nil, true, err
		}
	}
	at := slices.IndexFunc(x.latest, func(e *execution) bool { return askedAs != "" && e.AskedAs == askedAs })
	if at < 0 {
		at = slices.IndexFunc(x.latest, func(e *execution) bool {
			return e.Key == key && !e.Ended && !e.inHand && now.Sub(e.StartedAt) <= rejoinWithin
		})
	}
	taken := &execution{Key: key, RequestID: rand.Text(), StartedAt: now}
	kept := slices.Clone(x.latest)
	if at >= 0 {
		*taken = *kept[at]
		kept = slices.Delete(kept, at, at+1)
	}
	taken.AskedAs = askedAs
	taken.Ended = false
	taken.inHand = true
	kept = append(kept, taken)
	if len(kept) > maxExecutions {
		oldest := max(slices.IndexFunc(kept, func(e *execution) bool { return e.Ended }), 0)
		kept = slices.Delete(kept, oldest, oldest+1)
	}
	if err := x.store(kept); err != nil {
		return nil, at >= 0, err
	}
	x.latest = kept
	return taken, at >= 0, nil
}

// release ends a tool call's work on an execution.
func (x *executions) release(e *execution, ended bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	e.inHand = false
	e.Ended = ended
	if ended {
		_ = x.store(x.latest) // at worst, the same input gets this result again after a restart
	}
}

func (x *executions) store(all []*execution) error {
	if x.file == "" {
		return nil
	}
	return jsonfile.Write(x.file, all)
}
