package updates

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/rollout"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive:   []core.Reaction{f.followRollouts},
		Announce: []core.Reaction{f.announceOffers},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"rollout": core.WorkOn(func(ctx context.Context, r rollout.Rollout) error {
			return f.reconcileRollout(ctx, r.ID, pagesPerMessage)
		}),
		"assignments": core.WorkAt(f.checkAssignment),
		"fwupload":    core.WorkAt(f.sweepImage),
		"fwnews":      core.WorkOn(f.announceRelease),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	whole := func(id string) []core.Holding {
		return []core.Holding{core.Within("assignment", rollout.Assignments(id)), core.Only("rollout", rollout.Key(id))}
	}
	return core.Holdings{
		Work:    []core.Holding{core.Listed(rollout.Records, of.UserID, whole)},
		Records: []core.Holding{core.Beside("", rollout.Gate{UserID: of.UserID}.Key())},
	}
}
