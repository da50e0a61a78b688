package archive

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/environment"
)

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"disposal": core.WorkOn(f.dispose),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfEnvironment {
		return core.Holdings{}
	}
	return core.Holdings{Work: []core.Holding{core.Beside("", environment.Disposal{EnvironmentID: of.ID}.Key())}}
}
