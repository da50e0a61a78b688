package meter

import (
	"context"
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/dynamotable"
)

const readUnitBytes, writeUnitBytes = 4 << 10, 1 << 10

type meteredTable struct {
	table.Table
	meter *Meter
}

// units rounds up, and even nothing costs one.
func units(bytes, unit int) int { return max((bytes+unit-1)/unit, 1) }

func (t meteredTable) read(items ...table.Item) {
	bytes := 0
	for _, item := range items {
		bytes += dynamotable.BilledBytes(item)
	}
	t.meter.Add(func(u *Usage) { u.ReadUnits += units(bytes, readUnitBytes) })
}

func (t meteredTable) Get(ctx context.Context, key table.Key) (table.Item, error) {
	item, err := t.Table.Get(ctx, key)
	t.read(item)
	return item, err
}

func (t meteredTable) Query(ctx context.Context, query table.Query) (table.Page, error) {
	page, err := t.Table.Query(ctx, query)
	t.read(page.Items...)
	return page, err
}

// Overdue reads an index, which costs half. That is rounded up.
func (t meteredTable) Overdue(ctx context.Context, shard int, now time.Time, cursor string) (table.Page, error) {
	page, err := t.Table.Overdue(ctx, shard, now, cursor)
	t.read(page.Items...)
	return page, err
}

// Wait is charged the polls of a wait that lasts until its deadline.
func (t meteredTable) Wait(ctx context.Context, key table.Key, version string) error {
	if deadline, bounded := ctx.Deadline(); bounded {
		t.meter.Add(func(u *Usage) { u.ReadUnits += dynamotable.Polls(time.Until(deadline)) })
	}
	return t.Table.Wait(ctx, key, version)
}

func (t meteredTable) Count(ctx context.Context, key table.Key, expiresAt time.Time) (int64, error) {
	t.meter.Add(func(u *Usage) { u.WriteUnits++ })
	return t.Table.Count(ctx, key, expiresAt)
}

// Commit charges each item by the larger of its old and new size, also for a check or a refusal.
func (t meteredTable) Commit(ctx context.Context, writes []table.Write) error {
	items := 0
	index := 0
	for _, write := range writes {
		before, _ := t.Table.Get(ctx, write.Item.Key) // none has no size
		items += units(max(dynamotable.BilledBytes(before), dynamotable.BilledBytes(write.Item)), writeUnitBytes)
		if write.Op != table.Check {
			index += indexWrites(before.Due, write.Item.Due)
		}
	}
	if dynamotable.Transacted(writes) {
		items *= 2
	}
	t.meter.Add(func(u *Usage) { u.WriteUnits += items + index })
	return t.Table.Commit(ctx, writes)
}

// indexWrites is one to enter or leave the index of due work, and two to move in it.
func indexWrites(before, after table.Due) (writes int) {
	if before.Queue == after.Queue && before.At.Equal(after.At) {
		return 0
	}
	for _, due := range []table.Due{before, after} {
		if due.Queue != "" {
			writes++
		}
	}
	return writes
}
