package insight

import (
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const tickEvery = time.Minute

// Ticks is what the minute timer last did. There is one for the whole gateway.
type Ticks struct {
	LastAttemptAt wire.Time   `json:"lastAttemptAt" nullable:"true"`
	LastSuccessAt wire.Time   `json:"lastSuccessAt" nullable:"true"`
	LastFailureAt wire.Time   `json:"lastFailureAt" nullable:"true"`
	FailureCode   wire.String `json:"failureCode" doc:"Set while the last attempt is a failure."`
}

// Key implements table.Record.
func (Ticks) Key() table.Key { return table.Key{Partition: "liveness", Sort: "tick"} }

// Note records an attempt.
func (t *Ticks) Note(failed bool, now wire.Time) {
	t.LastAttemptAt = now
	if failed {
		t.LastFailureAt = now
		t.FailureCode = "requeue_failed"
	} else {
		t.LastSuccessAt = now
		t.FailureCode = ""
	}
}

// Liveness says whether overdue work is being found.
type Liveness struct {
	Status string `json:"status" enum:"unknown,degraded,stale,healthy"`
	Ticks
	NextExpectedBy     wire.Time `json:"nextExpectedBy" nullable:"true" doc:"Two intervals after the last success. Later it is stale."`
	ExpectedIntervalMs int64     `json:"expectedIntervalMs"`
}

// Liveness judges the record as of now.
func (t Ticks) Liveness(now wire.Time) Liveness {
	out := Liveness{Status: "healthy", Ticks: t, ExpectedIntervalMs: tickEvery.Milliseconds()}
	if !t.LastSuccessAt.IsZero() {
		out.NextExpectedBy = t.LastSuccessAt.Plus(2 * tickEvery)
	}
	switch {
	case t.LastAttemptAt.IsZero():
		out.Status = "unknown"
	case t.FailureCode != "":
		out.Status = "degraded"
	case now.After(out.NextExpectedBy.Time):
		out.Status = "stale"
	}
	return out
}
