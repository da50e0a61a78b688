package core

import (
	"context"
	"errors"

	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// CleanUpAfter commits a cleanup with its cause, and makes the first attempt at once.
func (c *Core) CleanUpAfter(tx *table.Tx, cleanup work.Cleanup) {
	tx.Put(cleanup)
	tx.After(func(ctx context.Context) { c.Warn(ctx, "clean up", c.cleanUp(ctx, cleanup)) })
}

func (c *Core) cleanUp(ctx context.Context, cleanup work.Cleanup) error {
	if err := c.RunCleanups(ctx, cleanup); err != nil {
		return err
	}
	return c.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, cleanup.Key())
		return nil
	})
}

// RunCleanups has each feature do its part of a cleanup, the lowest first. One that fails stops no other.
func (c *Core) RunCleanups(ctx context.Context, cleanup work.Cleanup) (err error) {
	for _, module := range c.registry.modules {
		if cleanUp := module.Cleanups()[cleanup.Kind]; cleanUp != nil {
			err = errors.Join(err, cleanUp(ctx, cleanup))
		}
	}
	return err
}
