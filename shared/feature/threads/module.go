package threads

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Notify:   []core.Reaction{core.On(f.notifyOfRow)},
		Announce: []core.Reaction{core.On(f.announceRow)},
	}
}

// Cleanups implements core.Module.
func (f *Feature) Cleanups() core.Cleanups {
	return core.Cleanups{
		work.AfterConnector: f.closeOrphans,
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	switch of.Kind {
	case core.OfAccount:
		return core.Holdings{Records: []core.Holding{
			core.Within("blocker", thread.Blockers(of.UserID)),
			core.Beside("", table.Key{Partition: thread.Blockers(of.UserID).Partition}),
		}}
	case core.OfEnvironment:
		scope := thread.Scope{EnvironmentID: of.ID}
		return core.Holdings{Records: []core.Holding{
			core.Within("project", scope.Range(protocol.KindProject)),
			core.Within("thread", scope.Range(protocol.KindThread)),
			core.Beside("", table.Key{Partition: scope.Range(protocol.KindThread).Partition}),
			core.Beside("past", scope.TombstoneKey("", "")),
		}}
	default:
		return core.Holdings{}
	}
}
