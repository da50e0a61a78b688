package health

import (
	"context"

	"agentcontroller/shared/core"
)

// Workers implements core.Module.
func (f *Feature) Workers() core.Workers {
	return core.Workers{
		"ledger": core.WorkOn(func(ctx context.Context, behind ledger) error {
			_, _, err := f.countCommands(ctx, behind.UserID)
			return err
		}),
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	return core.Holdings{Work: []core.Holding{core.Beside("counters", ledger{UserID: of.UserID}.Key())}}
}
