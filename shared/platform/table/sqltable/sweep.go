package sqltable

import (
	"context"
	"errors"
	"time"

	"agentcontroller/shared/platform/table"
)

const sweepBatch = 500

// Sweep drops expired items, as DynamoDB's TTL does. Then it clears what has been deleted out of the files.
func (t *Table) Sweep(ctx context.Context, now time.Time) error {
	err := t.dropExpired(ctx, now)
	t.writing <- struct{}{}
	defer func() { <-t.writing }()
	if err == nil && t.state.owesRebuild {
		err = t.explain(t.rebuild())
	}
	// After a failure too, since on a full disk this gives room back.
	return errors.Join(err, t.emptyLog())
}

func (t *Table) dropExpired(ctx context.Context, now time.Time) error {
	for ctx.Err() == nil {
		page, err := readPage(t.reads.expired, sweepBatch, now.UnixMilli())
		if err != nil || len(page.Items) == 0 {
			return t.explain(err)
		}
		var keys []table.Key
		for _, item := range page.Items {
			keys = append(keys, item.Key)
		}
		deleteUnchanged := func(current map[table.Key]row) (deletions []row, _ error) {
			for _, item := range page.Items {
				if current[item.Key].Version == item.Version {
					deletions = append(deletions, absent(item.Key))
				}
			}
			return deletions, nil
		}
		if err := t.write(&pendingWrite{keys: keys, decide: deleteUnchanged}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// rebuild writes the file anew. SQLite zeroes a deleted row, but not the copies that it left behind when it moved between pages.
func (t *Table) rebuild() error {
	if err := t.mark.begin(t.state.commits); err != nil {
		return err
	}
	t.logged = true
	if err := t.writer.exec(`VACUUM`); err != nil {
		return err
	}
	if err := t.writer.begin(); err != nil {
		return err
	}
	defer t.writer.rollback()
	next := t.state
	next.owesRebuild = false
	return t.commit(next)
}

func (t *Table) emptyLog() error {
	if !t.logged {
		return nil
	}
	emptied, err := t.writer.emptyLog()
	t.logged = !emptied
	return t.explain(err)
}
