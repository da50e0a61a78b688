// Package rollout holds staged updates of an owner's devices or connectors: their states, cohorts and assignments.
package rollout

import (
	"maps"
	"time"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// State is where a rollout stands.
type State string

// The states.
const (
	Draft       State = "draft"
	Running     State = "running"
	Paused      State = "paused"
	Cancelled   State = "cancelled"
	Completed   State = "completed"
	RollingBack State = "rolling_back"
	RolledBack  State = "rolled_back"
)

const (
	pausedByOwner    = "owner"
	pausedByFailures = "max_failures"
	// announceEvery spaces the events that tell of progress.
	announceEvery = time.Second
)

// Fields is what is stored about a rollout and may be shown.
type Fields struct {
	ID     string `json:"id"`
	UserID string `json:"userId"`
	Plan
	HardwareModel wire.String `json:"hardwareModel" doc:"That of the release. Null for connectors."`
	State         State       `json:"state" enum:"draft,running,paused,cancelled,completed,rolling_back,rolled_back"`
	PauseReason   wire.String `json:"pauseReason" enum:"owner,max_failures" doc:"Null unless it is paused."`
	Reconciling   bool        `json:"reconciling" doc:"The last change has not reached every target yet, so the counts are still moving."`
	Progress      Progress    `json:"progress"`
	EvidenceRef   wire.String `json:"evidenceRef"`
	CreatedAt     wire.Time   `json:"createdAt"`
	UpdatedAt     wire.Time   `json:"updatedAt"`
	StartedAt     wire.Time   `json:"startedAt" nullable:"true"`
	CompletedAt   wire.Time   `json:"completedAt" nullable:"true"`
}

// Progress counts assignments.
type Progress struct {
	Total  int            `json:"total"`
	Counts map[Status]int `json:"counts" doc:"By the status of an assignment. One that none has is absent."`
}

// Rollout is the stored record.
type Rollout struct {
	Fields
	Pass Pass `json:"pass"`
	// EarlierStages is how many targets it had when it was last expanded.
	EarlierStages int `json:"earlierStages"`
	// Failures counts towards MaxFailures, since the owner last started, resumed or retried. Tripped is true once it has got there.
	Failures int  `json:"failures"`
	Tripped  bool `json:"tripped"`
	// Halts and Retries count how often it was tripped and retried, which dates pins and failures.
	Halts   int `json:"halts"`
	Retries int `json:"retries"`
	// AnnouncedAt is the time of the last event, and AnnounceAt that of one which is owed.
	AnnouncedAt wire.Time `json:"announcedAt"`
	AnnounceAt  wire.Time `json:"announceAt"`
}

// Key locates a rollout.
func Key(id string) table.Key { return table.Key{Partition: "rollout#" + id, Sort: "self"} }

// Key implements table.Record.
func (r Rollout) Key() table.Key { return Key(r.ID) }

// Owner is the account that the rollout belongs to.
func (r Rollout) Owner() string { return r.UserID }

// Due implements table.Work.
func (r Rollout) Due() table.Due {
	at := r.Pass.DueAt
	if at.IsZero() || r.AnnounceAt.Reached(at) {
		at = r.AnnounceAt
	}
	if at.IsZero() {
		return table.Due{}
	}
	return work.At(at)
}

// Open reports whether the rollout has begun and not ended.
func (r Rollout) Open() bool {
	return r.State == Running || r.State == Paused || r.State == RollingBack
}

func (r Rollout) backwards() bool { return r.State == RollingBack || r.State == RolledBack }

// Goal is the version that targets should reach.
func (r Rollout) Goal() string {
	if r.backwards() {
		return string(r.RollbackVersion)
	}
	return r.TargetVersion
}

// Offers reports whether a pin of this rollout's still stands. Polls ask it, so that a cancel,
// a rollback or too many failures take effect at once, however long the pass over the devices takes.
func (r Rollout) Offers(p device.FirmwarePolicy) bool {
	if !r.Open() || !p.PinnedBy(r.ID) || !firmware.Same(p.DesiredVersion, r.Goal()) {
		return false
	}
	return r.PauseReason != pausedByFailures || p.RolloutPin.Halts == r.Halts || (p.Updating() && firmware.Same(p.TargetVersion, r.Goal()))
}

// Count moves one assignment between the counters. A new one comes from no status.
func (r Rollout) Count(from, to Status) Rollout {
	if from == to {
		return r
	}
	counts := maps.Clone(r.Progress.Counts)
	counts[to]++
	if from == "" {
		r.Progress.Total++
	} else if counts[from]--; counts[from] == 0 {
		delete(counts, from)
	}
	if to == Failed {
		r.Failures++
	}
	r.Progress.Counts = counts
	r.Failures = min(r.Failures, counts[Failed])
	return r
}

// Trip pauses a rollout whose failures have reached its threshold, and reports whether it has just done so.
func (r Rollout) Trip(now wire.Time) (Rollout, bool) {
	if r.Tripped || r.MaxFailures == nil || r.Failures < max(*r.MaxFailures, 1) || (r.State != Running && r.State != Paused) {
		return r, false
	}
	r.State = Paused
	r.PauseReason = pausedByFailures
	r.Tripped = true
	r.Halts++
	return r.restart(now), true
}

// Announce reports whether progress may be told now. If not, the event is owed a moment later.
func (r Rollout) Announce(now wire.Time) (Rollout, bool) {
	if next := r.AnnouncedAt.Plus(announceEvery); now.Before(next.Time) {
		r.AnnounceAt = next
		return r, false
	}
	return r.Announced(now), true
}

// Announced notes an event.
func (r Rollout) Announced(now wire.Time) Rollout {
	r.AnnouncedAt = now
	r.AnnounceAt = wire.Time{}
	return r
}

// View is a rollout as the API shows it.
type View struct {
	Fields
	Actions Actions `json:"actions"`
}

// View shows the rollout.
func (r Rollout) View() View { return View{Fields: r.Fields, Actions: r.actions()} }
