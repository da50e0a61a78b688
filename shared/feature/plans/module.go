package plans

import (
	"agentcontroller/shared/core"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Guard: []core.Reaction{f.holdToPlans},
	}
}
