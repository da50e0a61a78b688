// Package table is the record store: DynamoDB on AWS, SQLite when embedded.
// Both sides keep DynamoDB's limits, so what works on one works on the other.
package table

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"
)

// Limits that both sides enforce.
const (
	MaxItemBytes      = 400 << 10
	MaxPartitionBytes = 2048
	MaxSortBytes      = 1024
	MaxCommitWrites   = 100
	MaxCommitBytes    = 4 << 20
	MaxPageBytes      = 1 << 20
	// DueShards spreads the index of due work, which would otherwise be one hot key.
	DueShards = 8

	// attributeBytes covers DynamoDB's attribute names and our small attributes.
	attributeBytes = 160
)

// Errors of every Table.
var (
	ErrNotFound = errors.New("table: no such item")
	ErrConflict = errors.New("table: an item changed since it was read")
	ErrLimit    = errors.New("table: over a limit")
)

// Key locates an item. Items of one partition are ordered by Sort, bytewise.
type Key struct {
	Partition string `json:"partition"`
	Sort      string `json:"sort"`
}

// Shard is the part of the due index that lists the item.
func (k Key) Shard() int { return int(crc32.ChecksumIEEE([]byte(k.Partition)) % DueShards) }

// Due marks an item as work for a queue. The zero value is no work.
type Due struct {
	Queue string
	At    time.Time
}

// Item is one stored record.
type Item struct {
	Key Key
	// Version is opaque and new with each commit.
	Version string
	Data    []byte
	// ExpiresAt lets the store drop the item, perhaps days late. Readers check expiry themselves.
	ExpiresAt time.Time
	Due       Due
}

// Size is what the item counts for against the limits.
func (i Item) Size() int {
	return len(i.Key.Partition) + len(i.Key.Sort) + len(i.Data) + attributeBytes
}

// Op is what a Write does.
type Op int

// The operations of a commit.
const (
	Put Op = iota
	Delete
	// Check only requires the version.
	Check
)

// Write is one part of a commit.
type Write struct {
	Op   Op
	Item Item
	// Expect is the version that the item must have. Empty means that it must not exist.
	Expect string
}

// Query reads a range of one partition.
type Query struct {
	Partition string
	Prefix    string
	// After is the sort key to continue from, in the direction of travel.
	After      string
	Descending bool
	Limit      int
}

// Page is part of a range. With Next set there may be more, even when Items is empty.
type Page struct {
	Items []Item
	Next  string
}

// Reader reads consistently.
type Reader interface {
	Get(ctx context.Context, key Key) (Item, error)
	Query(ctx context.Context, query Query) (Page, error)
}

// Table is the store.
type Table interface {
	Reader
	// Commit applies every write or none, durably. ErrConflict means none.
	Commit(ctx context.Context, writes []Write) error
	// Count adds one to a counter and returns its new value. A power cut may undo that.
	Count(ctx context.Context, key Key, expiresAt time.Time) (int64, error)
	// Wait returns once the item's version differs from version, or with ctx's error.
	Wait(ctx context.Context, key Key, version string) error
	// Overdue pages through a shard's work that is due by now, oldest first.
	// It may lag behind commits, and its items hold only Key and Due.
	Overdue(ctx context.Context, shard int, now time.Time, cursor string) (Page, error)
}

// TurnKeeper is a table whose writers share one process, and so can take turns at a busy item instead of
// conflicting. It only saves work: their commits are as conditional as any.
type TurnKeeper interface {
	AwaitTurn(ctx context.Context, key Key) (end func())
}

// Validate refuses a commit that DynamoDB would refuse.
func Validate(writes []Write) error {
	if len(writes) > MaxCommitWrites {
		return fmt.Errorf("%w: %d writes in one commit", ErrLimit, len(writes))
	}
	total := 0
	seen := make(map[Key]bool, len(writes))
	for _, write := range writes {
		key := write.Item.Key
		if err := key.Validate(); err != nil {
			return err
		}
		if seen[key] {
			return fmt.Errorf("%w: %v is written twice", ErrLimit, key)
		}
		seen[key] = true
		if write.Item.Size() > MaxItemBytes {
			return fmt.Errorf("%w: %v has %d bytes", ErrLimit, key, write.Item.Size())
		}
		total += write.Item.Size()
	}
	if total > MaxCommitBytes {
		return fmt.Errorf("%w: %d bytes in one commit", ErrLimit, total)
	}
	return nil
}

// Validate refuses a key that DynamoDB would refuse.
func (k Key) Validate() error {
	if k.Partition == "" || k.Sort == "" || len(k.Partition) > MaxPartitionBytes || len(k.Sort) > MaxSortBytes {
		return fmt.Errorf("%w: a key of %d and %d bytes", ErrLimit, len(k.Partition), len(k.Sort))
	}
	return nil
}
