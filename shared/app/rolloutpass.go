package app

import (
	"context"

	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// pagesPerRequest finishes a pass over 100 targets, and pagesPerMessage lets a batch of ten messages end well in time.
	pagesPerRequest = 10
	pagesPerMessage = 3
)

// reconcileRollout does what is due on a rollout, for at most so many commits, and queues the rest.
func (a *App) reconcileRollout(ctx context.Context, id string, pages int) error {
	for done := 0; ; done++ {
		r, err := table.Read[rollout.Rollout](ctx, a.Table, rollout.Key(id))
		if due := r.Due(); err != nil || due.Queue == "" {
			return err
		} else if done == pages || due.At.After(a.Clock.Now()) {
			// The next pass is left to tick, so that repeated messages do not each keep a timer going.
			if !r.AnnounceAt.IsZero() || r.Pass.DueAt.Reached(a.Now()) {
				a.schedule(ctx, r)
			}
			return nil
		}
		if err := a.update(ctx, func(tx *table.Tx, now wire.Time) error { return a.reconcilePage(ctx, tx, id, now) }); err != nil {
			return err
		}
	}
}

func (a *App) reconcilePage(ctx context.Context, tx *table.Tx, id string, now wire.Time) error {
	s, err := a.newStepper(ctx, tx, id, now)
	if err != nil {
		return err
	}
	var rows []rollout.Row
	var next rollout.Place
	switch pass := s.rollout.Pass; {
	case !pass.DueAt.Reached(now):
		return s.commit(ctx, nil)
	case pass.Enrolling:
		rows, next, err = a.newcomers(ctx, s.rollout, now)
	default:
		query := rollout.Assignments(id)
		query.After = pass.After
		query.Limit = rollout.PageSize
		rows, next.After, err = readPage[rollout.Row](ctx, tx, query)
	}
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := s.step(ctx, row); err != nil {
			return err
		}
	}
	return s.commit(ctx, &next)
}
