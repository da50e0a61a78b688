package controls

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/work"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive: []core.Reaction{
			core.Following(device.Records, followDevice),
			core.On(followAction),
			f.followRuns,
			core.Following(command.Records, dropEndedRun),
		},
	}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"run":      core.WorkOn(f.resumeRun),
		"unassign": core.WorkOn(f.unassign),
	}
}

// Cleanups implements core.Module.
func (f *Feature) Cleanups() core.Cleanups {
	return core.Cleanups{
		work.AfterArchive: f.disableSavedFor,
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	switch of.Kind {
	case core.OfAccount:
		unassigned := func(pending control.Unassignment) []core.Holding {
			return []core.Holding{core.UsesOf(pending.ActionID)}
		}
		action := func(id string) []core.Holding {
			return []core.Holding{core.UsesOf(id), core.Only("action", control.Key(id))}
		}
		profile := func(p device.CustomProfile) []core.Holding {
			return []core.Holding{core.UsesOf(profileUse(of.UserID, p.ID))}
		}
		return core.Holdings{
			Work: []core.Holding{core.Leading(core.Beside("", control.Unassignment{UserID: of.UserID}.Key()), unassigned)},
			Records: []core.Holding{
				core.Listed(control.Actions, of.UserID, action),
				core.EachListed("macro", control.Macros, of.UserID),
				core.Leading(core.Within("", device.Profiles(of.UserID)), profile),
			},
		}
	case core.OfEnvironment:
		return core.Holdings{Records: []core.Holding{core.UsesOf(of.ID)}}
	case core.OfDevice:
		return core.Holdings{Records: []core.Holding{core.Only("layout", control.LayoutKey(of.UserID, of.ID))}}
	default:
		return core.Holdings{}
	}
}
