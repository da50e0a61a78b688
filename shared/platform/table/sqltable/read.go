package sqltable

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"agentcontroller/shared/platform/table"
)

const overduePage = 200

// uninterrupted is for statements, which are short. With a context that can end, the driver starts a goroutine for each.
var uninterrupted = context.Background()

type readStatements struct{ item, ascending, descending, overdue, expired *sql.Stmt }

func (s *readStatements) prepare(db *sql.DB) error {
	const inRange = selectItems + `WHERE partition_key = ? AND sort_key >= ? AND sort_key < ? ORDER BY sort_key`
	return prepare(db, map[**sql.Stmt]string{
		&s.item:       selectItem,
		&s.ascending:  inRange,
		&s.descending: inRange + ` DESC`,
		&s.overdue: `SELECT partition_key, sort_key, due_queue, due_at, rowid FROM items
			WHERE due_queue != '' AND due_shard = ? AND (due_at, rowid) >= (?, ?) AND due_at <= ? ORDER BY due_at, rowid`,
		&s.expired: selectItems + `WHERE expires_at != 0 AND expires_at < ?`,
	})
}

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if err := errors.Join(ctx.Err(), key.Validate()); err != nil {
		return table.Item{}, err
	}
	r, cached, epoch := t.cache.get(key)
	if !cached {
		var err error
		r, err = readRow(t.reads.item, key)
		if err != nil {
			return table.Item{}, t.explain(err)
		}
		t.cache.offer(r, epoch)
	}
	if !r.exists() {
		return table.Item{}, table.ErrNotFound
	}
	r.Data = bytes.Clone(r.Data)
	return r.Item, nil
}

func readRow(item *sql.Stmt, key table.Key) (row, error) {
	r, err := scanRow(item.QueryRowContext(uninterrupted, key.Partition, key.Sort))
	if errors.Is(err, sql.ErrNoRows) {
		return absent(key), nil
	}
	return r, err
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, query table.Query) (table.Page, error) {
	if err := ctx.Err(); err != nil {
		return table.Page{}, err
	}
	page, cached, epoch := t.cache.getPage(query)
	if cached {
		return page, nil
	}
	page, err := t.readRange(query)
	if err != nil {
		return page, t.explain(err)
	}
	t.cache.offerPage(query, page, epoch)
	return page, nil
}

func (t *Table) readRange(query table.Query) (table.Page, error) {
	statement := t.reads.ascending
	from := query.Prefix
	before := query.Prefix + afterAnyText
	if query.Descending {
		statement = t.reads.descending
	}
	if query.After != "" && query.Descending {
		before = min(before, query.After)
	} else if query.After != "" {
		from = max(from, query.After+"\x00")
	}
	return readPage(statement, query.Limit, query.Partition, from, before)
}

func readPage(statement *sql.Stmt, limit int, args ...any) (page table.Page, err error) {
	rows, err := statement.QueryContext(uninterrupted, args...)
	if err != nil {
		return page, err
	}
	defer rows.Close()
	for size := 0; rows.Next(); {
		if size >= table.MaxPageBytes || (limit > 0 && len(page.Items) == limit) {
			page.Next = page.Items[len(page.Items)-1].Key.Sort
			break
		}
		r, err := scanRow(rows)
		if err != nil {
			return table.Page{}, err
		}
		size += r.Size()
		page.Items = append(page.Items, r.Item)
	}
	return page, rows.Err()
}

// Overdue implements table.Table.
func (t *Table) Overdue(ctx context.Context, shard int, now time.Time, cursor string) (page table.Page, err error) {
	if err := ctx.Err(); err != nil {
		return page, err
	}
	var dueAt, rowID int64 = math.MinInt64, 0
	if cursor != "" {
		if _, err := fmt.Sscan(cursor, &dueAt, &rowID); err != nil {
			return page, fmt.Errorf("read the cursor %q: %w", cursor, err)
		}
	}
	rows, err := t.reads.overdue.QueryContext(uninterrupted, shard, dueAt, rowID, now.UnixMilli())
	if err != nil {
		return page, t.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var item table.Item
		if err := rows.Scan(&item.Key.Partition, &item.Key.Sort, &item.Due.Queue, &dueAt, &rowID); err != nil {
			return page, t.explain(err)
		}
		if len(page.Items) == overduePage {
			page.Next = fmt.Sprint(dueAt, rowID)
			break
		}
		item.Due.At = fromMillis(dueAt)
		page.Items = append(page.Items, item)
	}
	return page, t.explain(rows.Err())
}
