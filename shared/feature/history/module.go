package history

import "agentcontroller/shared/core"

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{Derive: []core.Reaction{f.keepSweeping}}
}

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{"history": core.WorkOn(f.advance)}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	return core.Holdings{Work: []core.Holding{core.Beside("", sweep{UserID: of.UserID}.Key())}}
}
