package app

import (
	"context"

	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Observe sums an account up. Its cost does not grow with the account's history.
func (a *App) Observe(ctx context.Context, userID string) (insight.Summary, error) {
	now := a.Now()
	active, _, err := a.activeEnvironments(ctx, userID, MaxPageLimit)
	if err != nil {
		return insight.Summary{}, err
	}
	fleet, err := a.countDevices(ctx, userID)
	if err != nil {
		return insight.Summary{}, err
	}
	counters, complete, err := a.countCommands(ctx, userID)
	if err != nil {
		return insight.Summary{}, err
	}
	files, err := readStocktake(ctx, a.Table, userID)
	if err != nil {
		return insight.Summary{}, err
	}
	// A large fleet shows its last count while the next is under way, and that may be long ago.
	return insight.Summary{
		GeneratedAt: now, Complete: complete && now.Since(fleet.At) < 2*censusEvery,
		Devices: fleet.Summary(fleet.At), Environments: insight.SumEnvironments(active, now), Commands: counters.Summary(now), Media: files.Media.Summary(now),
	}, nil
}

// noteTick records how a tick went.
func (a *App) noteTick(ctx context.Context, failure error) {
	a.warn(ctx, "record a tick", a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		ticks, _, err := table.Find[insight.Ticks](ctx, tx, insight.Ticks{}.Key())
		ticks.Note(failure != nil, now)
		tx.Put(ticks)
		return err
	}))
}

// Liveness says whether the minute timer runs.
func (a *App) Liveness(ctx context.Context) (insight.Liveness, error) {
	ticks, _, err := table.Find[insight.Ticks](ctx, a.Table, insight.Ticks{}.Key())
	return ticks.Liveness(a.Now()), err
}
