package app

import (
	"context"
	"slices"

	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxListed bounds how much of the owner's list one page looks through for a small cohort.
const maxListed = 500

// newcomers makes assignments for the next members of the cohort that have none.
func (a *App) newcomers(ctx context.Context, r rollout.Rollout, now wire.Time) (rows []rollout.Row, next rollout.Place, err error) {
	ids, after, err := a.nextCandidates(ctx, r)
	if err != nil {
		return nil, next, err
	}
	next = rollout.Place{After: after, Reserve: r.Pass.Reserve}
	for _, id := range ids {
		joins, err := a.mayJoin(ctx, r, id)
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

func (a *App) mayJoin(ctx context.Context, r rollout.Rollout, id string) (bool, error) {
	_, assigned, err := table.Find[struct{}](ctx, a.Table, rollout.AssignmentKey(r.ID, id))
	if err != nil || assigned {
		return false, err
	}
	if r.Cohort.Type == rollout.Allowlist {
		return true, nil
	}
	target, _, err := a.readTarget(ctx, a.Table, r, id)
	return r.Fits(target), err
}

// nextCandidates is a page of those that the cohort selects. While a stage is empty it is a page of all, for the reserve.
func (a *App) nextCandidates(ctx context.Context, r rollout.Rollout) (ids []string, next string, err error) {
	if r.Cohort.Type == rollout.Allowlist {
		ids = r.Cohort.TargetIDs[slices.Index(r.Cohort.TargetIDs, r.Pass.After)+1:]
		if len(ids) > rollout.PageSize {
			return ids[:rollout.PageSize], ids[rollout.PageSize-1], nil
		}
		return ids, "", nil
	}
	query := table.Query{Partition: devices.listName(r.UserID), After: r.Pass.After, Limit: min(rollout.PageSize*100/r.Cohort.Percentage, maxListed)}
	if r.TargetKind == rollout.Connector {
		query.Partition = connectors.listName(r.UserID)
	}
	entries, next, err := readPage[listEntry](ctx, a.Table, query)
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
