package core

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// pastEveryCheck is later than any work row of a command or a job is due.
const pastEveryCheck = 365 * 24 * time.Hour

// lastRestore is when the table was last brought back from a backup.
type lastRestore struct {
	At wire.Time `json:"at"`
}

func (lastRestore) Key() table.Key { return table.Key{Partition: "restore", Sort: "self"} }

// DoubtUnfinished follows a restore. What had not ended at the backup may have run since, so the gateway must never say that it did not.
// It can be cut off anywhere, and run again.
func (c *Core) DoubtUnfinished(ctx context.Context) error {
	err := c.Update(ctx, func(tx *table.Tx, now wire.Time) error { return table.Replace(ctx, tx, lastRestore{At: now}) })
	if err != nil {
		return err
	}
	rows := map[string][]table.Key{}
	err = c.eachDue(ctx, c.Clock.Now().Add(pastEveryCheck), math.MaxInt, func(item table.Item) error {
		rows[rowType(item.Key)] = append(rows[rowType(item.Key)], item.Key)
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		for _, doubt := range c.workers()[name].AfterRestore {
			for _, key := range rows[name] {
				if err := c.Update(ctx, func(tx *table.Tx, now wire.Time) error { return doubt(ctx, tx, key, now) }); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// RestoredAt is when the table was last brought back from a backup, or the zero time.
func (c *Core) RestoredAt(ctx context.Context) (wire.Time, error) {
	restore, _, err := table.Find[lastRestore](ctx, c.Table, lastRestore{}.Key())
	return restore.At, err
}
