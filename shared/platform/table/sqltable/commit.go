package sqltable

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"agentcontroller/shared/platform/table"
)

const versionBytes = 16

// Commit implements table.Table.
func (t *Table) Commit(ctx context.Context, writes []table.Write) error {
	if err := errors.Join(ctx.Err(), table.Validate(writes)); err != nil {
		return err
	}
	version := newVersion()
	keys := make([]table.Key, 0, len(writes))
	rows := make([]row, 0, len(writes))
	for _, write := range writes {
		keys = append(keys, write.Item.Key)
		switch write.Op {
		case table.Put:
			write.Item.Version = version
			write.Item.Data = bytes.Clone(write.Item.Data)
			rows = append(rows, newRow(write.Item))
		case table.Delete:
			rows = append(rows, absent(write.Item.Key))
		case table.Check:
		}
	}
	decide := func(current map[table.Key]row) ([]row, error) {
		for _, write := range writes {
			if current[write.Item.Key].Version != write.Expect {
				return nil, table.ErrConflict
			}
		}
		return rows, nil
	}
	err := t.write(&pendingWrite{keys: keys, decide: decide})
	if err == nil {
		t.waiters.wake(writes)
	}
	return err
}

// Count implements table.Table. It waits for no sync, or each limited request would wait for two.
func (t *Table) Count(ctx context.Context, key table.Key, expiresAt time.Time) (count int64, err error) {
	if err := errors.Join(ctx.Err(), key.Validate()); err != nil {
		return 0, err
	}
	addOne := func(current map[table.Key]row) ([]row, error) {
		count, _ = strconv.ParseInt(string(current[key].Data), 10, 64) // an absent counter is zero
		count++
		next := table.Item{Key: key, Version: newVersion(), Data: strconv.AppendInt(nil, count, 10), ExpiresAt: expiresAt}
		return []row{newRow(next)}, nil
	}
	err = t.write(&pendingWrite{keys: []table.Key{key}, decide: addOne, mayBeLost: true})
	return count, err
}

func newVersion() string { return rand.Text()[:versionBytes] }

// decision says what to write, given the rows under its keys.
type decision func(current map[table.Key]row) ([]row, error)

type pendingWrite struct {
	keys   []table.Key
	decide decision
	// mayBeLost is true of a write that need not outlast a power cut.
	mayBeLost bool
	refusal   error
	done      chan error
}

// write returns once the rows are on disk, unless they may be lost. Calls that arrive during a sync share the next one, and a lone call waits for nothing.
func (t *Table) write(mine *pendingWrite) error {
	mine.done = make(chan error, 1)
	t.queueing.Lock()
	t.waiting = append(t.waiting, mine)
	t.queueing.Unlock()

	select {
	case err := <-mine.done:
		return err
	case t.writing <- struct{}{}:
		t.writeWaiting()
		return <-mine.done
	}
}

func (t *Table) writeWaiting() {
	defer func() { <-t.writing }()
	t.queueing.Lock()
	group := t.waiting
	t.waiting = nil
	t.queueing.Unlock()
	if len(group) == 0 {
		return
	}
	err := t.explain(t.writeGroup(group))
	for _, w := range group {
		if err == nil {
			w.done <- w.refusal
		} else {
			w.done <- err
		}
	}
}

// writeGroup lets each write see those before it, and stores what they leave in one transaction.
func (t *Table) writeGroup(group []*pendingWrite) error {
	mustLast := slices.ContainsFunc(group, func(w *pendingWrite) bool { return !w.mayBeLost })
	if err := t.writer.beginAs(!mustLast); err != nil {
		return err
	}
	defer t.writer.rollback()
	next := t.state
	current := map[table.Key]row{}
	changed := map[table.Key]row{}
	for _, w := range group {
		if err := t.load(current, w.keys); err != nil {
			w.refusal = t.explain(err) // a damaged row fails only those who need it
			continue
		}
		var rows []row
		rows, w.refusal = w.decide(current)
		for _, r := range rows {
			if !r.exists() && !current[r.Key].exists() {
				continue
			}
			next.checksums += int64(r.checksum) - int64(current[r.Key].checksum)
			next.owesRebuild = next.owesRebuild || (!r.exists() && t.endsErasure(r.Key))
			current[r.Key] = r
			changed[r.Key] = r
		}
	}
	if len(changed) == 0 {
		return nil
	}
	for _, r := range changed {
		if err := t.writer.store(r); err != nil {
			return err
		}
	}
	t.cache.beginCommit(changed)
	err := t.commit(next)
	t.cache.endCommit(err == nil)
	return err
}

func (t *Table) load(into map[table.Key]row, keys []table.Key) (err error) {
	for _, key := range keys {
		if _, loaded := into[key]; loaded {
			continue
		}
		r, cached, _ := t.cache.get(key)
		if !cached {
			r, err = readRow(t.writer.item, key)
			if err != nil {
				return err
			}
		}
		into[key] = r
	}
	return nil
}

// commit ends the writer's transaction under the next number. One that is not synced has none, so its loss refuses nothing.
func (t *Table) commit(next state) error {
	if err := t.mark.begin(t.state.commits); err != nil {
		return err
	}
	t.logged = true
	if !t.writer.unsynced {
		next.commits++
	}
	if err := t.writer.commit(next); err != nil {
		return err
	}
	t.state = next
	t.mark.advance(next.commits)
	return nil
}
