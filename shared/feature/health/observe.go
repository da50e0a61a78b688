package health

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/devices"
	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Observe sums an account up. Its cost does not grow with the account's history.
func (f *Feature) Observe(ctx context.Context, userID string) (insight.Summary, error) {
	now := f.Now()
	active, _, err := f.machines.Active(ctx, userID, core.MaxPageLimit)
	if err != nil {
		return insight.Summary{}, err
	}
	fleet, err := f.devices.Count(ctx, userID)
	if err != nil {
		return insight.Summary{}, err
	}
	counters, complete, err := f.countCommands(ctx, userID)
	if err != nil {
		return insight.Summary{}, err
	}
	files, err := f.captures.Counters(ctx, userID)
	if err != nil {
		return insight.Summary{}, err
	}
	// A large fleet shows its last count while the next is under way, and that may be long ago.
	return insight.Summary{
		GeneratedAt: now, Complete: complete && now.Since(fleet.At) < 2*devices.CensusEvery,
		Devices: fleet.Summary(fleet.At), Environments: insight.SumEnvironments(active, now), Commands: counters.Summary(now), Media: files.Summary(now),
	}, nil
}

// Tick queues the work that is overdue, and records how that went.
func (f *Feature) Tick(ctx context.Context) error {
	failure := f.QueueOverdue(ctx)
	f.Warn(ctx, "record a tick", f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		ticks, _, err := table.Find[insight.Ticks](ctx, tx, insight.Ticks{}.Key())
		ticks.Note(failure != nil, now)
		tx.Put(ticks)
		return err
	}))
	return failure
}

// Liveness says whether the minute timer runs.
func (f *Feature) Liveness(ctx context.Context) (insight.Liveness, error) {
	ticks, _, err := table.Find[insight.Ticks](ctx, f.Table, insight.Ticks{}.Key())
	return ticks.Liveness(f.Now()), err
}
