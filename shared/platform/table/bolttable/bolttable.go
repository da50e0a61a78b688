// Package bolttable is the embedded side of the table.
//
// A commit is one synced record in a log, where bbolt would sync twice and write a page for each level of each
// tree that it touches. Reads see the log's entries in memory, over the file. A checkpoint moves them there in bulk.
package bolttable

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/boltdb"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/writelog"
)

const (
	overduePage = 200
	sweepBatch  = 1000
)

// Table stores items in a bbolt file and its log.
type Table struct {
	db      *bolt.DB
	waiters waiters
	turns

	mu     sync.RWMutex
	recent recent

	queueing sync.Mutex
	waiting  []*pendingWrite

	// logging is held by whoever uses the log.
	logging chan struct{}
	log     *writelog.Log
	groups  uint64
	lapSize atomic.Int64

	checkpointing sync.Mutex
	storedLap     uint64
	idle          *time.Timer
	full, closing chan struct{}
	background    sync.WaitGroup
	closeOnce     sync.Once
}

var (
	_ table.Table      = (*Table)(nil)
	_ table.TurnKeeper = (*Table)(nil)
)

// Open opens or creates the file at path.
func Open(path string) (*Table, error) {
	db, err := boltdb.Open(path, itemsBucket, dueBucket, expiryBucket)
	if err != nil {
		return nil, err
	}
	t := &Table{
		db: db, recent: recent{}, idle: time.NewTimer(idleAfter),
		logging: make(chan struct{}, 1), full: make(chan struct{}, 1), closing: make(chan struct{}),
	}
	if err := t.recoverLog(path); err != nil {
		return nil, errors.Join(fmt.Errorf("recover the log of %s: %w", path, err), db.Close())
	}
	t.background.Go(t.checkpointWhenDue)
	return t, nil
}

// CopyTo writes one file that holds every commit so far. Commits go on, unless a checkpoint must grow the file.
func (t *Table) CopyTo(w io.Writer) error {
	tx, err := t.wholeSnapshot()
	if err != nil {
		return err
	}
	_, err = tx.WriteTo(w)
	return errors.Join(err, tx.Rollback())
}

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key) (item table.Item, err error) {
	if err := errors.Join(ctx.Err(), key.Validate()); err != nil {
		return item, err
	}
	t.mu.RLock()
	value, found := t.recent.find(key)
	t.mu.RUnlock()
	item = decodeItem(key, value)
	if !found {
		err = t.db.View(func(tx *bolt.Tx) error {
			item = decodeItem(key, tx.Bucket(itemsBucket).Get(encodeKey(key)))
			return nil
		})
	}
	if err == nil && item.Version == "" {
		err = table.ErrNotFound
	}
	return item, err
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, query table.Query) (page table.Page, err error) {
	if err := ctx.Err(); err != nil {
		return page, err
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	err = t.db.View(func(tx *bolt.Tx) error {
		size := 0
		for key, value := range merge(tx.Bucket(itemsBucket).Cursor(), t.recent.within(query), query) {
			if size >= table.MaxPageBytes || (query.Limit > 0 && len(page.Items) == query.Limit) {
				page.Next = page.Items[len(page.Items)-1].Key.Sort
				break
			}
			item := decodeItem(key, value)
			size += item.Size()
			page.Items = append(page.Items, item)
		}
		return nil
	})
	return page, err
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
	_ = t.checkpoint(0) // only the file has the index, which may lag
	start := []byte{byte(shard)}
	end := dueKey(shard, now.Add(time.Millisecond), nil)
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
		if err := errors.Join(t.checkpoint(0), t.db.View(func(tx *bolt.Tx) error {
			index := tx.Bucket(expiryBucket).Cursor()
			for k, _ := index.First(); k != nil && len(expired) < sweepBatch && decodeTime(k).Before(now); k, _ = index.Next() {
				expired = append(expired, decodeKey(k[timeBytes:]))
			}
			return nil
		})); err != nil || len(expired) == 0 {
			return err
		}
		if err := t.write(func(current func(table.Key) []byte) (deletions []entry, _ error) {
			for _, key := range expired {
				if item := peekItem(key, current(key)); !item.ExpiresAt.IsZero() && item.ExpiresAt.Before(now) {
					deletions = append(deletions, entry{key: key})
				}
			}
			return deletions, nil
		}); err != nil {
			return err
		}
	}
	return ctx.Err()
}
