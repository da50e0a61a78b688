package rollout

import (
	"time"

	"agentcontroller/shared/wire"
)

const (
	// PageSize is how many targets one commit takes. Each is two writes, and a notification may join them.
	PageSize = 25
	// Between passes a rollout rests for restPerTarget for each target that it has, and at least for minRest.
	minRest       = time.Minute
	restPerTarget = 100 * time.Millisecond
)

// Pass is how far a walk over the targets has come: first over the assignments, then over the owner's list for newcomers.
// Reports move their assignments by themselves, so passes carry out actions and find what nothing reports.
type Pass struct {
	// Number rises whenever what a target should do has changed.
	Number    int  `json:"number"`
	Enrolling bool `json:"enrolling"`
	Place
	DueAt wire.Time `json:"dueAt"`
}

// Place is what one page of a pass hands to the next.
type Place struct {
	// After is empty once the last page is done.
	After string `json:"after"`
	// Reserve is the target nearest to the cohort so far. It joins if the percentage selects nobody new.
	Reserve string `json:"reserve"`
}

func (r Rollout) restart(now wire.Time) Rollout {
	r.Pass = Pass{Number: r.Pass.Number + 1, DueAt: now}
	r.Reconciling = true
	r.UpdatedAt = now
	return r
}

// Advance notes a page as done.
func (r Rollout) Advance(next Place, now wire.Time) Rollout {
	r.Pass.Place = next
	r.Pass.DueAt = now
	switch {
	case next.After != "":
	case !r.Pass.Enrolling && r.State == Running:
		r.Pass.Enrolling = true
	default:
		r.Pass = Pass{Number: r.Pass.Number}
		r.Reconciling = false
		if r.State == Running || r.State == RollingBack {
			r.Pass.DueAt = now.Plus(max(minRest, time.Duration(r.Progress.Total)*restPerTarget))
		}
	}
	return r
}
