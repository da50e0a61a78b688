package updates

import (
	"context"
	"slices"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxListed bounds how much of the owner's list one page looks through for a small cohort.
const maxListed = 500

// newcomers makes assignments for the next members of the cohort that have none.
func (f *Feature) newcomers(ctx context.Context, r rollout.Rollout, now wire.Time) (rows []rollout.Row, next rollout.Place, err error) {
	ids, after, err := f.nextCandidates(ctx, r)
	if err != nil {
		return nil, next, err
	}
	next = rollout.Place{After: after, Reserve: r.Pass.Reserve}
	for _, id := range ids {
		joins, err := f.mayJoin(ctx, r, id)
		switch {
		case err != nil:
			return nil, next, err
		case !joins:
		case r.Selects(id):
			rows = append(rows, r.Assign(id, now))
		case next.Reserve == "" || rollout.Bucket(r.ID, id) < rollout.Bucket(r.ID, next.Reserve):
			next.Reserve = id
		}
	}
	if after == "" && r.StageEmpty() && len(rows) == 0 && next.Reserve != "" {
		rows = append(rows, r.Assign(next.Reserve, now))
	}
	return rows, next, nil
}

func (f *Feature) mayJoin(ctx context.Context, r rollout.Rollout, id string) (bool, error) {
	_, assigned, err := table.Find[struct{}](ctx, f.Table, rollout.AssignmentKey(r.ID, id))
	if err != nil || assigned {
		return false, err
	}
	if r.Cohort.Type == rollout.Allowlist {
		return true, nil
	}
	target, _, err := f.readTarget(ctx, f.Table, r, id)
	return r.Fits(target), err
}

// nextCandidates is a page of those that the cohort selects. While a stage is empty it is a page of all, for the reserve.
func (f *Feature) nextCandidates(ctx context.Context, r rollout.Rollout) (ids []string, next string, err error) {
	if r.Cohort.Type == rollout.Allowlist {
		ids = r.Cohort.TargetIDs[slices.Index(r.Cohort.TargetIDs, r.Pass.After)+1:]
		if len(ids) > rollout.PageSize {
			return ids[:rollout.PageSize], ids[rollout.PageSize-1], nil
		}
		return ids, "", nil
	}
	query := table.Query{Partition: device.Records.ListName(r.UserID), After: r.Pass.After, Limit: min(rollout.PageSize*100/r.Cohort.Percentage, maxListed)}
	if r.TargetKind == rollout.Connector {
		query.Partition = environment.Connectors.ListName(r.UserID)
	}
	entries, next, err := table.ReadPage[owned.Entry](ctx, f.Table, query)
	for i, entry := range entries {
		if !r.StageEmpty() && !r.Selects(entry.ID) {
			continue
		}
		if len(ids) == rollout.PageSize {
			return ids, entries[i-1].Order, nil
		}
		ids = append(ids, entry.ID)
	}
	return ids, next, err
}

const (
	// pagesPerRequest finishes a pass over 100 targets, and pagesPerMessage lets a batch of ten messages end well in time.
	pagesPerRequest = 10
	pagesPerMessage = 3
)

// reconcileRollout does what is due on a rollout, for at most so many commits, and queues the rest.
func (f *Feature) reconcileRollout(ctx context.Context, id string, pages int) error {
	for done := 0; ; done++ {
		r, err := table.Read[rollout.Rollout](ctx, f.Table, rollout.Key(id))
		if due := r.Due(); err != nil || due.Queue == "" {
			return err
		} else if done == pages || due.At.After(f.Clock.Now()) {
			// The next pass is left to tick, so that repeated messages do not each keep a timer going.
			if !r.AnnounceAt.IsZero() || r.Pass.DueAt.Reached(f.Now()) {
				f.QueueWork(ctx, r)
			}
			return nil
		}
		if err := f.Update(ctx, func(tx *table.Tx, now wire.Time) error { return f.reconcilePage(ctx, tx, id, now) }); err != nil {
			return err
		}
	}
}

func (f *Feature) reconcilePage(ctx context.Context, tx *table.Tx, id string, now wire.Time) error {
	s, err := f.newStepper(ctx, tx, id, now)
	if err != nil {
		return err
	}
	var rows []rollout.Row
	var next rollout.Place
	switch pass := s.rollout.Pass; {
	case !pass.DueAt.Reached(now):
		return s.commit(ctx, nil)
	case pass.Enrolling:
		rows, next, err = f.newcomers(ctx, s.rollout, now)
	default:
		query := rollout.Assignments(id)
		query.After = pass.After
		query.Limit = rollout.PageSize
		rows, next.After, err = table.ReadPage[rollout.Row](ctx, tx, query)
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
