package app

import (
	"context"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// One run of a purge deletes at most purgeBatches times purgeBatch rows, well within a worker's time.
const (
	purgeBatch   = 50
	purgeBatches = 8
)

// purge deletes all that is kept about an environment but its commands. The
// work row goes last, so a run that is cut short is taken up again.
func (a *App) purge(ctx context.Context, job environment.Disposal) error {
	env, err := a.leaveStub(ctx, job.EnvironmentID)
	if err != nil || !env.Purged {
		return err
	}
	scope := scopeOf(env)
	ranges := []table.Query{
		scope.Range(protocol.KindBlocker),
		{Partition: scope.Range(protocol.KindThread).Partition},
		{Partition: scope.TombstoneKey("", "").Partition},
		part.In(env.ID),
		part.Notes(env.ID),
		{Partition: env.Key().Partition},
	}
	for batches := 0; len(ranges) > 0; {
		if batches == purgeBatches {
			a.schedule(ctx, job)
			return nil
		}
		deleted, err := a.deleteBatch(ctx, ranges[0], env.Key())
		if err != nil {
			return err
		}
		if deleted {
			batches++
		} else {
			ranges = ranges[1:]
		}
	}
	return a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, job.Key())
		return nil
	})
}

// leaveStub comes first, so that nobody can restore what is half gone.
func (a *App) leaveStub(ctx context.Context, id string) (env environment.Environment, err error) {
	err = a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		env, _, err = environments.find(ctx, tx, id)
		if err != nil || env.Purged || !env.PurgeAfter.Reached(now) {
			return err
		}
		for entry, err := range table.Range[listEntry](ctx, tx, table.Query{Partition: environments.listName(env.UserID)}) {
			if err != nil {
				return err
			}
			if entry.ID == id {
				tx.Delete(ctx, entry.Key())
			}
		}
		if err := releaseAddress(ctx, tx, env); err != nil {
			return err
		}
		env = env.Stub(now)
		tx.Put(env, audit.New(audit.Gateway(env.UserID), "environment.purged", id, nil, now))
		return nil
	})
	return env, err
}

// deleteBatch deletes the first rows of a range, each after its blob, and reports whether there were any.
func (a *App) deleteBatch(ctx context.Context, query table.Query, keep table.Key) (deleted bool, err error) {
	query.Limit = purgeBatch
	err = a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
		page, err := tx.Query(ctx, query)
		deleted = false
		for i := 0; err == nil && i < len(page.Items); i++ {
			if item := page.Items[i]; item.Key != keep {
				deleted = true
				tx.Delete(ctx, item.Key)
				err = withRow(item, func(row struct{ Blob string }) error {
					if row.Blob == "" {
						return nil
					}
					return a.Blobs.Delete(ctx, row.Blob)
				})
			}
		}
		return err
	})
	return deleted, err
}
