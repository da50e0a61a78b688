package archive

import (
	"context"

	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

const purgeBatches = 8

// purge deletes all that is kept about an environment but its commands. The
// work row goes last, so a run that is cut short is taken up again.
func (f *Feature) purge(ctx context.Context, disposal environment.Disposal) error {
	env, err := f.leaveStub(ctx, disposal.EnvironmentID)
	if err != nil || !env.Purged {
		return err
	}
	scope := env.Scope()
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
			f.QueueWork(ctx, disposal)
			return nil
		}
		deleted, err := f.DeleteBatch(ctx, ranges[0], env.Key())
		if err != nil {
			return err
		}
		if deleted {
			batches++
		} else {
			ranges = ranges[1:]
		}
	}
	return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, disposal.Key())
		return nil
	})
}

// leaveStub comes first, so that nobody can restore what is half gone.
func (f *Feature) leaveStub(ctx context.Context, id string) (env environment.Environment, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		env, _, err = environment.Records.Find(ctx, tx, id)
		if err != nil || env.Purged || !env.PurgeAfter.Reached(now) {
			return err
		}
		for entry, err := range table.Range[owned.Entry](ctx, tx, table.Query{Partition: environment.Records.ListName(env.UserID)}) {
			if err != nil {
				return err
			}
			if entry.ID == id {
				tx.Delete(ctx, entry.Key())
			}
		}
		if err := machines.ReleaseAddress(ctx, tx, env); err != nil {
			return err
		}
		env = env.Stub(now)
		tx.Put(env, audit.New(audit.Gateway(env.UserID), "environment.purged", id, nil, now))
		return nil
	})
	return env, err
}
