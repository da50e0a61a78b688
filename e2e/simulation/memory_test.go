package simulation

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/sqltable"
)

// memoryTable keeps every commit, so that its index can lag and the checker can read the past.
type memoryTable struct {
	mu         sync.Mutex
	partitions map[string]map[string]table.Item
	log        []written
	changed    chan struct{}
}

// written is an item as a commit left it. A deleted one has no version.
type written struct {
	table.Item
	at time.Time
}

func newMemoryTable() *memoryTable {
	return &memoryTable{partitions: map[string]map[string]table.Item{}, changed: make(chan struct{})}
}

func (m *memoryTable) Get(_ context.Context, key table.Key) (table.Item, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := key.Validate(); err != nil {
		return table.Item{}, err
	}
	item, found := m.partitions[key.Partition][key.Sort]
	if !found {
		return item, table.ErrNotFound
	}
	return item, nil
}

func (m *memoryTable) Query(_ context.Context, query table.Query) (page table.Page, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sorts := slices.Sorted(maps.Keys(m.partitions[query.Partition]))
	if query.Descending {
		slices.Reverse(sorts)
	}
	for _, sort := range sorts {
		if !strings.HasPrefix(sort, query.Prefix) || (query.After != "" && (sort == query.After || (sort > query.After) == query.Descending)) {
			continue
		}
		if page.Items = append(page.Items, m.partitions[query.Partition][sort]); len(page.Items) == query.Limit {
			page.Next = sort // as DynamoDB does, even when there is no more
			break
		}
	}
	return page, nil
}

func (m *memoryTable) Commit(_ context.Context, writes []table.Write) error {
	return m.commit(writes, func(table.Write) bool { return false })
}

func (m *memoryTable) commit(writes []table.Write, unconditional func(table.Write) bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := table.Validate(writes); err != nil {
		return err
	}
	for _, write := range writes {
		if key := write.Item.Key; m.partitions[key.Partition][key.Sort].Version != write.Expect && !unconditional(write) {
			return table.ErrConflict
		}
	}
	for _, write := range writes {
		switch item := write.Item; write.Op {
		case table.Put:
			m.put(item)
		case table.Delete:
			m.apply(table.Item{Key: item.Key})
			m.log = append(m.log, written{table.Item{Key: item.Key}, time.Now()})
		case table.Check:
		}
	}
	close(m.changed)
	m.changed = make(chan struct{})
	return nil
}

func (m *memoryTable) put(item table.Item) {
	item.Version = strconv.Itoa(len(m.log))
	m.apply(item)
	m.log = append(m.log, written{item, time.Now()})
}

func (m *memoryTable) apply(item table.Item) {
	if m.partitions[item.Key.Partition] == nil {
		m.partitions[item.Key.Partition] = map[string]table.Item{}
	}
	if m.partitions[item.Key.Partition][item.Key.Sort] = item; item.Version == "" {
		delete(m.partitions[item.Key.Partition], item.Key.Sort)
	}
}

func (m *memoryTable) Count(_ context.Context, key table.Key, expiresAt time.Time) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	count, _ := strconv.ParseInt(string(m.partitions[key.Partition][key.Sort].Data), 10, 64)
	m.put(table.Item{Key: key, Data: strconv.AppendInt(nil, count+1, 10), ExpiresAt: expiresAt})
	return count + 1, nil
}

func (m *memoryTable) Wait(ctx context.Context, key table.Key, version string) error {
	for ctx.Err() == nil {
		m.mu.Lock()
		changed, current := m.changed, m.partitions[key.Partition][key.Sort].Version
		m.mu.Unlock()
		if current != version {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (m *memoryTable) Overdue(_ context.Context, shard int, now time.Time, _ string) (table.Page, error) {
	return m.overdueAsOf(time.Now(), shard, now), nil
}

func (m *memoryTable) overdueAsOf(indexed time.Time, shard int, now time.Time) (page table.Page) {
	due := map[table.Key]table.Due{}
	for _, w := range m.past() {
		if w.at.After(indexed) {
			break
		}
		if w.Due.Queue == "" || w.Due.At.After(now) {
			delete(due, w.Key)
		} else if w.Key.Shard() == shard {
			due[w.Key] = w.Due
		}
	}
	for key, when := range due {
		page.Items = append(page.Items, table.Item{Key: key, Due: when})
	}
	slices.SortFunc(page.Items, func(x, y table.Item) int { return x.Due.At.Compare(y.Due.At) })
	return page
}

func (m *memoryTable) past() []written {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log
}

// rewind undoes all but the first writes.
func (m *memoryTable) rewind(keep int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log, m.partitions = m.log[:keep], map[string]map[string]table.Item{}
	for _, w := range m.log {
		m.apply(w.Item)
	}
}

func TestTheMemoryTableAnswersAsTheEmbeddedOneDoes(t *testing.T) {
	embedded, err := sqltable.Open(filepath.Join(t.TempDir(), "table.db"))
	require.NoError(t, err)
	defer embedded.Close()
	play := func(store table.Table) (answers []string) {
		random, ctx, start := rand.New(rand.NewPCG(1, 1)), t.Context(), time.Unix(1e9, 0)
		key := func() table.Key { return table.Key{Partition: "p", Sort: fmt.Sprint(random.IntN(3), random.IntN(3))} }
		for i := range 300 {
			var writes []table.Write
			for range 2 {
				item := table.Item{
					Key:  key(),
					Data: fmt.Append(nil, i),
					Due:  table.Due{Queue: "work", At: start.Add(time.Duration(2*i+len(writes)) * time.Second)},
				}
				stored, _ := store.Get(ctx, item.Key)
				if random.IntN(8) == 0 {
					stored.Version = ""
				}
				writes = append(writes, table.Write{Op: table.Op(random.IntN(4) % 3), Item: item, Expect: stored.Version})
			}
			answer := fmt.Sprint(store.Commit(ctx, writes) == nil)
			query := table.Query{Partition: "p", Prefix: key().Sort[:random.IntN(2)], Descending: random.IntN(2) == 0, Limit: random.IntN(4)}
			if random.IntN(2) == 0 {
				query.After = query.Prefix + key().Sort[len(query.Prefix):]
			}
			page, queryErr := store.Query(ctx, query)
			due, err := store.Overdue(ctx, key().Shard(), start.Add(time.Duration(2*i-4)*time.Second), "")
			require.True(t, queryErr == nil && err == nil)
			for _, item := range slices.Concat(page.Items, due.Items) {
				answer += fmt.Sprint(item.Key, string(item.Data), item.Due.At.Unix())
			}
			answers = append(answers, answer)
		}
		return answers
	}
	require.Equal(t, play(embedded), play(newMemoryTable()))
}
