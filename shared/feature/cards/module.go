package cards

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive:   []core.Reaction{core.On(f.noticeSignIns), core.On(f.noticeOutdated), core.On(f.listCard)},
		Notify:   []core.Reaction{core.On(f.notifyOfCard)},
		Announce: []core.Reaction{core.On(f.announceCard)},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"cards": core.WorkOn(f.tendCard),
	}
}

// Cleanups implements core.Module.
func (f *Feature) Cleanups() core.Cleanups {
	return core.Cleanups{
		work.AfterThread:  f.expireOutdatedCards,
		work.AfterArchive: f.expireOutdatedCards,
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	switch of.Kind {
	case core.OfAccount:
		return core.Holdings{
			Work:    []core.Holding{core.Beside("card", table.Key{Partition: tool.Cards(of.UserID, "").Partition})},
			Records: []core.Holding{core.Within("", tool.PendingCards(of.UserID))},
		}
	case core.OfEnvironment:
		return core.Holdings{Records: []core.Holding{core.Beside("", tool.Asks{EnvironmentID: of.ID}.Key())}}
	default:
		return core.Holdings{}
	}
}
