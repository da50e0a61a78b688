package bolttable

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/platform/table"
)

// Commit implements table.Table.
func (t *Table) Commit(ctx context.Context, writes []table.Write) error {
	if err := errors.Join(ctx.Err(), table.Validate(writes)); err != nil {
		return err
	}
	version := newVersion()
	entries := make([]entry, 0, len(writes))
	for _, write := range writes {
		write.Item.Version = version
		switch write.Op {
		case table.Put:
			entries = append(entries, entry{key: write.Item.Key, value: encodeItem(write.Item)})
		case table.Delete:
			entries = append(entries, entry{key: write.Item.Key})
		case table.Check:
		}
	}
	err := t.write(func(current func(table.Key) []byte) ([]entry, error) {
		for _, write := range writes {
			if string(versionOf(current(write.Item.Key))) != write.Expect {
				return nil, table.ErrConflict
			}
		}
		return entries, nil
	})
	if err == nil {
		t.waiters.wake(writes)
	}
	return err
}

// Count implements table.Table.
func (t *Table) Count(ctx context.Context, key table.Key, expiresAt time.Time) (count int64, err error) {
	if err := errors.Join(ctx.Err(), key.Validate()); err != nil {
		return 0, err
	}
	err = t.write(func(current func(table.Key) []byte) ([]entry, error) {
		count, _ = strconv.ParseInt(string(decodeItem(key, current(key)).Data), 10, 64) // an absent counter is zero
		count++
		next := table.Item{Key: key, Version: newVersion(), Data: strconv.AppendInt(nil, count, 10), ExpiresAt: expiresAt}
		return []entry{{key: key, value: encodeItem(next)}}, nil
	})
	return count, err
}

func newVersion() string { return rand.Text()[:versionBytes] }

// decision says what to write, given the stored values.
type decision func(current func(table.Key) []byte) ([]entry, error)

type pendingWrite struct {
	decide  decision
	refusal error
	done    chan error
}

// write returns once the entries are on disk. Calls that arrive during a sync share the next one, and a lone call waits for nothing.
func (t *Table) write(decide decision) error {
	if t.lapSize.Load() >= maxLapBytes {
		if err := t.checkpoint(maxLapBytes); err != nil {
			return err
		}
	}
	mine := &pendingWrite{decide: decide, done: make(chan error, 1)}
	t.queueing.Lock()
	t.waiting = append(t.waiting, mine)
	t.queueing.Unlock()

	select {
	case err := <-mine.done:
		return err
	case t.logging <- struct{}{}:
		t.writeWaiting()
		return <-mine.done
	}
}

func (t *Table) writeWaiting() {
	defer func() { <-t.logging }()
	t.queueing.Lock()
	group := t.waiting
	t.waiting = nil
	t.queueing.Unlock()
	if len(group) == 0 {
		return
	}
	entries, err := t.decide(group)
	if err == nil && len(entries) > 0 {
		err = t.store(entries)
	}
	for _, w := range group {
		if err == nil {
			w.done <- w.refusal
		} else {
			w.done <- err
		}
	}
}

// decide lets each write see those before it in its group.
func (t *Table) decide(group []*pendingWrite) (entries []entry, err error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	err = t.db.View(func(tx *bolt.Tx) error {
		items := tx.Bucket(itemsBucket)
		decided := map[table.Key][]byte{}
		current := func(key table.Key) []byte {
			if value, found := decided[key]; found {
				return value
			}
			if value, found := t.recent.find(key); found {
				return value
			}
			return items.Get(encodeKey(key))
		}
		for i, w := range group {
			var own []entry
			own, w.refusal = w.decide(current)
			entries = append(entries, own...)
			if i == len(group)-1 {
				break
			}
			for _, e := range own {
				decided[e.key] = e.value
			}
		}
		return nil
	})
	return entries, err
}

// store shows the entries to readers only once they are on disk.
func (t *Table) store(entries []entry) error {
	size := 0
	for _, e := range entries {
		size += len(e.key.Partition) + len(e.key.Sort) + len(e.value) + entryFramingBytes
	}
	record := make([]byte, 0, size)
	for _, e := range entries {
		record = appendEntry(record, e)
	}
	if err := t.log.Append(record); err != nil {
		return err
	}
	t.groups++
	t.mu.Lock()
	for _, e := range entries {
		e.group = t.groups
		t.recent.set(e)
	}
	t.mu.Unlock()
	t.noteWritten()
	return nil
}
