package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Record is a value that is stored as JSON under a key of its own choosing.
type Record interface{ Key() Key }

// Expiring is a Record that the store may drop.
type Expiring interface{ Expiry() time.Time }

// Work is a Record that a queue's worker must look at by a certain time.
type Work interface{ Due() Due }

// Decode reads an item's record.
func Decode[T any](item Item) (T, error) {
	var record T
	if err := json.Unmarshal(item.Data, &record); err != nil {
		return record, fmt.Errorf("decode %v: %w", item.Key, err)
	}
	return record, nil
}

// Read returns the record at key, or ErrNotFound.
func Read[T any](ctx context.Context, from Reader, key Key) (T, error) {
	item, err := from.Get(ctx, key)
	if err != nil {
		var none T
		return none, err
	}
	return Decode[T](item)
}

// Find is Read for a record whose absence is ordinary.
func Find[T any](ctx context.Context, from Reader, key Key) (record T, found bool, err error) {
	record, err = Read[T](ctx, from, key)
	if errors.Is(err, ErrNotFound) {
		return record, false, nil
	}
	return record, err == nil, err
}

// Range yields the records of a query across pages of query.Limit items.
// After an error it stops.
func Range[T any](ctx context.Context, from Reader, query Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			page, err := from.Query(ctx, query)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if record, err := Decode[T](item); !yield(record, err) || err != nil {
					return
				}
			}
			if page.Next == "" {
				return
			}
			query.After = page.Next
		}
	}
}

// Await reads the record at key until done accepts it or ctx ends, and
// returns the last one read.
func Await[T any](ctx context.Context, from Table, key Key, done func(T) bool) (record T, ok bool, err error) {
	for {
		item, err := from.Get(ctx, key)
		if err == nil {
			record, err = Decode[T](item)
			if err == nil && done(record) {
				return record, true, nil
			}
		}
		if err == nil || errors.Is(err, ErrNotFound) {
			if notify, ok := ctx.Value(beforeWaitingKey{}).(func()); ok {
				notify()
			}
			err = from.Wait(ctx, key, item.Version)
		}
		if ctx.Err() != nil {
			return record, false, nil //nolint:nilerr // running out of time is an ordinary end
		}
		if err != nil {
			return record, false, err
		}
	}
}

type beforeWaitingKey struct{}

// BeforeWaiting has Await call notify each time that it is about to wait, so that a server can give the caller's place to another.
func BeforeWaiting(ctx context.Context, notify func()) context.Context {
	return context.WithValue(ctx, beforeWaitingKey{}, notify)
}
