package onboarding

import (
	"agentcontroller/shared/core"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive: []core.Reaction{core.On(noteLaunches)},
	}
}
