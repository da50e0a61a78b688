// Package bolttable is the embedded side of the table.
package bolttable

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/boltdb"
	"agentcontroller/shared/platform/table"
)

const (
	overduePage = 200
	sweepBatch  = 1000
)

// Table stores items in one bbolt file.
type Table struct {
	db      *boltdb.DB
	waiters waiters
}

var _ table.Table = (*Table)(nil)

// Open opens or creates the file at path.
func Open(path string) (*Table, error) {
	db, err := boltdb.Open(path, itemsBucket, dueBucket, expiryBucket)
	if err != nil {
		return nil, err
	}
	return &Table{db: db}, nil
}

// Close releases the file.
func (t *Table) Close() error { return t.db.Close() }

// CopyTo writes the whole file as it is at one moment. Commits go on, unless they must grow the file.
func (t *Table) CopyTo(w io.Writer) error {
	return t.db.View(func(tx *bolt.Tx) error {
		_, err := tx.WriteTo(w)
		return err
	})
}

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key) (item table.Item, err error) {
	if err := errors.Join(ctx.Err(), key.Validate()); err != nil {
		return item, err
	}
	err = t.db.View(func(tx *bolt.Tx) error {
		if item = load(tx, key); item.Version == "" {
			return table.ErrNotFound
		}
		return nil
	})
	return item, err
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, query table.Query) (page table.Page, err error) {
	if err := ctx.Err(); err != nil {
		return page, err
	}
	prefix := encodeKey(table.Key{Partition: query.Partition, Sort: query.Prefix})
	err = t.db.View(func(tx *bolt.Tx) error {
		cursor := tx.Bucket(itemsBucket).Cursor()
		step := cursor.Next
		if query.Descending {
			step = cursor.Prev
		}
		size := 0
		for k, v := seek(cursor, query, prefix); bytes.HasPrefix(k, prefix); k, v = step() {
			if size >= table.MaxPageBytes || (query.Limit > 0 && len(page.Items) == query.Limit) {
				page.Next = page.Items[len(page.Items)-1].Key.Sort
				break
			}
			item := decodeItem(decodeKey(k), v)
			size += item.Size()
			page.Items = append(page.Items, item)
		}
		return nil
	})
	return page, err
}

func seek(cursor *bolt.Cursor, query table.Query, prefix []byte) (key, value []byte) {
	after := encodeKey(table.Key{Partition: query.Partition, Sort: query.After})
	switch {
	case !query.Descending && query.After == "":
		return cursor.Seek(prefix)
	case !query.Descending:
		return cursor.Seek(append(after, 0))
	case query.After == "":
		after = append(bytes.Clone(prefix), 0xFF) // no UTF-8 text holds this byte
	}
	if k, _ := cursor.Seek(after); k == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}

// Commit implements table.Table.
func (t *Table) Commit(ctx context.Context, writes []table.Write) error {
	if err := errors.Join(ctx.Err(), table.Validate(writes)); err != nil {
		return err
	}
	version, conflict := newVersion(), false
	err := t.db.Update(func(tx *bolt.Tx) error {
		current := make([]table.Item, len(writes))
		for i, write := range writes {
			if current[i] = load(tx, write.Item.Key); current[i].Version != write.Expect {
				conflict = true
				return nil
			}
		}
		for i, write := range writes {
			if err := apply(tx, write, current[i], version); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if conflict {
		return table.ErrConflict
	}
	t.waiters.wake(writes)
	return nil
}

func apply(tx *bolt.Tx, write table.Write, current table.Item, version string) error {
	switch write.Op {
	case table.Put:
		write.Item.Version = version
		return errors.Join(remove(tx, current), store(tx, write.Item))
	case table.Delete:
		return remove(tx, current)
	default:
		return nil
	}
}

// Count implements table.Table.
func (t *Table) Count(ctx context.Context, key table.Key, expiresAt time.Time) (count int64, err error) {
	if err := errors.Join(ctx.Err(), key.Validate()); err != nil {
		return 0, err
	}
	err = t.db.Update(func(tx *bolt.Tx) error {
		current := load(tx, key)
		count, _ = strconv.ParseInt(string(current.Data), 10, 64) // an absent counter is zero
		count++
		next := table.Item{Key: key, Data: strconv.AppendInt(nil, count, 10), ExpiresAt: expiresAt}
		return apply(tx, table.Write{Item: next}, current, newVersion())
	})
	return count, err
}

// Wait implements table.Table.
func (t *Table) Wait(ctx context.Context, key table.Key, version string) error {
	for {
		woken, leave := t.waiters.join(key)
		item, err := t.Get(ctx, key)
		if errors.Is(err, table.ErrNotFound) {
			err = nil
		}
		if err != nil || item.Version != version {
			leave()
			return err
		}
		select {
		case <-woken:
		case <-ctx.Done():
		}
		leave()
	}
}

// Overdue implements table.Table.
func (t *Table) Overdue(ctx context.Context, shard int, now time.Time, cursor string) (page table.Page, err error) {
	if err := ctx.Err(); err != nil {
		return page, err
	}
	start, end := []byte{byte(shard)}, dueKey(shard, now.Add(time.Millisecond), nil)
	if cursor != "" {
		start = []byte(cursor)
	}
	err = t.db.View(func(tx *bolt.Tx) error {
		index := tx.Bucket(dueBucket).Cursor()
		for k, queue := index.Seek(start); k != nil && bytes.Compare(k, end) < 0; k, queue = index.Next() {
			if len(page.Items) == overduePage {
				page.Next = string(k)
				break
			}
			due := table.Due{Queue: string(queue), At: decodeTime(k[1:])}
			page.Items = append(page.Items, table.Item{Key: decodeKey(k[1+timeBytes:]), Due: due})
		}
		return nil
	})
	return page, err
}

// Sweep drops expired items, as DynamoDB's TTL does.
func (t *Table) Sweep(ctx context.Context, now time.Time) error {
	for ctx.Err() == nil {
		var expired []table.Key
		if err := t.db.View(func(tx *bolt.Tx) error {
			index := tx.Bucket(expiryBucket).Cursor()
			for k, _ := index.First(); k != nil && len(expired) < sweepBatch && decodeTime(k).Before(now); k, _ = index.Next() {
				expired = append(expired, decodeKey(k[timeBytes:]))
			}
			return nil
		}); err != nil || len(expired) == 0 {
			return err
		}
		if err := t.db.Update(func(tx *bolt.Tx) (err error) {
			for _, key := range expired {
				if item := load(tx, key); !item.ExpiresAt.IsZero() && item.ExpiresAt.Before(now) {
					err = errors.Join(err, remove(tx, item))
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func newVersion() string { return rand.Text()[:versionBytes] }
