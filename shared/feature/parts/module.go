package parts

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/work"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive:   []core.Reaction{core.On(f.followJobCard), f.stopOrphanedJobs},
		Announce: []core.Reaction{f.announceParts},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"parts": core.WorkOn(f.tendPart, doubtJob),
	}
}

// Cleanups implements core.Module.
func (f *Feature) Cleanups() core.Cleanups {
	return core.Cleanups{
		work.AfterConnector: func(ctx context.Context, cleanup work.Cleanup) error { return f.TendJobs(ctx, cleanup.TargetID) },
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfEnvironment {
		return core.Holdings{}
	}
	return core.Holdings{
		Work:    []core.Holding{core.Within("part", part.In(of.ID))},
		Records: []core.Holding{core.Within("", part.Notes(of.ID))},
	}
}
