package captures

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/media"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive:   []core.Reaction{core.Following(media.Files, recount)},
		Announce: []core.Reaction{f.announceMedia},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"transcription": core.WorkOn(f.runTranscription),
		"sweeps":        core.WorkOn(func(ctx context.Context, due media.Sweep) error { return f.sweep(ctx, due, new(Purged)) }),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	return core.Holdings{
		Work: []core.Holding{
			core.EachListed("mediaJob", media.Transcriptions, of.UserID),
			core.Leading(core.Within("", media.Sweeps(of.UserID)), ofSweep),
		},
		Records: []core.Holding{
			core.EachListed("media", media.Files, of.UserID),
			core.Beside("counters", stocktake{UserID: of.UserID}.Key()),
		},
	}
}
