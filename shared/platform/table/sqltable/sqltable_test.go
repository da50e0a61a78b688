package sqltable_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/sqltable"
)

// The contract is in platformtest. Here a crash is a copy of the open files.

const (
	storeFile = "table.db"
	logFile   = "table.db-wal"
	markFile  = "table.db-commits"
)

type folder map[string][]byte

func files(t require.TestingT, dir string) folder {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	found := folder{}
	for _, entry := range entries {
		found[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
	}
	return found
}

func (f folder) write(t *testing.T) (dir string) {
	dir = t.TempDir()
	for name, content := range f {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func open(t *testing.T, dir string) *sqltable.Table {
	store, err := sqltable.Open(filepath.Join(dir, storeFile))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func key(sort string) table.Key { return table.Key{Partition: "p", Sort: sort} }

func put(sort, data, expect string) table.Write {
	return table.Write{Op: table.Put, Item: table.Item{Key: key(sort), Data: []byte(data)}, Expect: expect}
}

// set stores data, or with none deletes the item.
func set(t *testing.T, store table.Table, sort, data string) {
	item, _ := store.Get(t.Context(), key(sort))
	write := put(sort, data, item.Version)
	if data == "" {
		write.Op = table.Delete
	}
	require.NoError(t, store.Commit(t.Context(), []table.Write{write}))
}

func contents(t *testing.T, store table.Table) map[string]string {
	found := map[string]string{}
	for query := (table.Query{Partition: "p"}); ; {
		page, err := store.Query(t.Context(), query)
		require.NoError(t, err)
		for _, item := range page.Items {
			found[item.Key.Sort] = string(item.Data)
		}
		if query.After = page.Next; page.Next == "" {
			return found
		}
	}
}

func TestItIsAMapThroughCheckpointsAndCrashes(t *testing.T) {
	ctx, sorts := t.Context(), rapid.SampledFrom([]string{"a", "a#1", "a#2", "a#3", "b", "b#1", "b#2", "é"})
	check := rapid.Custom(func(r *rapid.T) bool {
		dir, model := t.TempDir(), map[string]string{}
		store := open(t, dir)
		defer func() { assert.NoError(r, store.Close()) }()
		for step := range 40 {
			sort := sorts.Draw(r, "sort")
			item, _ := store.Get(ctx, key(sort))
			require.Equal(r, model[sort], string(item.Data))
			switch action := rapid.IntRange(0, 19).Draw(r, "action"); action {
			case 16:
				left := files(r, dir)
				require.NoError(r, store.Close())
				dir = left.write(t)
				store = open(t, dir)
			case 17, 18, 19:
				require.NoError(r, store.Sweep(ctx, time.Now())) // ends with a checkpoint
			case 11, 12, 13, 14, 15:
				require.NoError(r, store.Commit(ctx, []table.Write{{Op: table.Delete, Item: table.Item{Key: key(sort)}, Expect: item.Version}}))
				delete(model, sort)
			default:
				model[sort] = fmt.Sprint(step)
				require.NoError(r, store.Commit(ctx, []table.Write{put(sort, model[sort], item.Version)}))
			}
			query := table.Query{
				Partition:  "p",
				Prefix:     rapid.SampledFrom([]string{"", "a#", "b"}).Draw(r, "prefix"),
				Descending: rapid.Bool().Draw(r, "descending"),
				Limit:      step%3 + 1,
			}
			var want, got []string
			for _, sort := range slices.Sorted(maps.Keys(model)) {
				if strings.HasPrefix(sort, query.Prefix) {
					want = append(want, sort+model[sort])
				}
			}
			for more := true; more; {
				page, err := store.Query(ctx, query)
				require.NoError(r, err)
				for _, item := range page.Items {
					got = append(got, item.Key.Sort+string(item.Data))
				}
				query.After, more = page.Next, page.Next != ""
			}
			if query.Descending {
				slices.Reverse(got)
			}
			require.Equal(r, want, got)
		}
		return true
	})
	for seed := range 20 {
		check.Example(seed)
	}
}

func TestNoReadGoesBackInTimeWhileOthersCommit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a folder with ?, # and %20")
	require.NoError(t, os.Mkdir(dir, 0o700))
	store := open(t, dir)
	number := func(item table.Item) int {
		n, _ := strconv.Atoi(string(item.Data))
		return n
	}
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 100 {
				counted, err := store.Count(t.Context(), key("n"), time.Time{})
				assert.NoError(t, err)
				page, err := store.Query(t.Context(), table.Query{Partition: "p"})
				assert.NoError(t, err)
				cached, err := store.Get(t.Context(), key("n"))
				assert.NoError(t, err)
				assert.GreaterOrEqual(t, number(page.Items[0]), int(counted))
				assert.GreaterOrEqual(t, number(cached), number(page.Items[0]))
			}
		})
	}
	all.Wait()
	assert.Equal(t, map[string]string{"n": "400"}, contents(t, open(t, files(t, dir).write(t))))
}

func TestARepeatedQuerySeesEveryCommitAndNoCallersEdits(t *testing.T) {
	store := open(t, t.TempDir())
	ask := func() []table.Item {
		page, err := store.Query(t.Context(), table.Query{Partition: "p"})
		require.NoError(t, err)
		return page.Items
	}
	assert.Empty(t, ask())
	set(t, store, "a", "one")
	for range 3 {
		items := ask()
		require.Len(t, items, 1)
		assert.Equal(t, "one", string(items[0].Data))
		clear(items[0].Data)
	}
	other, err := store.Query(t.Context(), table.Query{Partition: "p", Prefix: "b"})
	require.NoError(t, err)
	assert.Empty(t, other.Items)

	stored := ask()[0]
	require.NoError(t, store.Commit(t.Context(), []table.Write{{Op: table.Delete, Item: stored, Expect: stored.Version}}))
	assert.Empty(t, ask())
}

func TestItKeepsMoreThanItsCacheHolds(t *testing.T) {
	store, filler := open(t, t.TempDir()), strings.Repeat("x", 300<<10)
	for i := range 30 {
		set(t, store, fmt.Sprint(i), fmt.Sprint(filler, i))
	}
	for i := range 30 {
		item, err := store.Get(t.Context(), key(fmt.Sprint(i)))
		require.NoError(t, err)
		require.True(t, fmt.Sprint(filler, i) == string(item.Data))
	}
}

func TestOverdueWorkComesInPages(t *testing.T) {
	store, now := open(t, t.TempDir()), time.Now()
	for commit := range 5 {
		var writes []table.Write
		for i := range table.MaxCommitWrites {
			write := put(fmt.Sprint(commit, "#", i), "1", "")
			write.Item.Due = table.Due{Queue: "work", At: now.Add(-time.Duration(i%2) * time.Second)}
			writes = append(writes, write)
		}
		require.NoError(t, store.Commit(t.Context(), writes))
	}
	var listed []table.Key
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := store.Overdue(t.Context(), key("").Shard(), now, cursor)
		require.NoError(t, err)
		require.Less(t, len(page.Items), 500)
		for _, item := range page.Items {
			require.NotContains(t, listed, item.Key)
			listed = append(listed, item.Key)
		}
		cursor = page.Next
	}
	assert.Len(t, listed, 500)
}

type copied struct{ files map[string]*bytes.Buffer }

func (c copied) create(suffix string) (io.Writer, error) {
	c.files[storeFile+suffix] = new(bytes.Buffer)
	return c.files[storeFile+suffix], nil
}

func TestACopyIsOfOneMomentWhileCommitsGoOn(t *testing.T) {
	store := open(t, t.TempDir())
	set(t, store, "before", "1")
	to := copied{map[string]*bytes.Buffer{}}
	require.NoError(t, store.Copy(t.Context(), func(suffix string) (io.Writer, error) {
		set(t, store, "during", "2"+suffix)
		require.NoError(t, store.Sweep(t.Context(), time.Now()))
		return to.create(suffix)
	}))
	dir := folder{storeFile: to.files[storeFile].Bytes(), markFile: to.files[markFile].Bytes()}.write(t)
	assert.Equal(t, map[string]string{"before": "1"}, contents(t, open(t, dir)))
}

func TestNothingOfAnErasureStaysInAnyFile(t *testing.T) {
	dir, dice := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	store := open(t, dir)
	store.RebuildAfter(func(deleted table.Key) bool { return deleted == key("erasure") })
	for range 1500 { // rows that grow and shrink move between pages
		owner := []string{"leaver", "stayer"}[dice.IntN(2)]
		set(t, store, fmt.Sprint(dice.IntN(300), owner), strings.Repeat(owner, 1+dice.IntN(150)))
	}
	set(t, store, "erasure", "1")
	want := contents(t, store)
	for sort := range want {
		if !strings.HasSuffix(sort, "stayer") {
			set(t, store, sort, "")
			delete(want, sort)
		}
	}

	dir = files(t, dir).write(t) // a crash before the sweep
	store = open(t, dir)
	require.NoError(t, store.Sweep(t.Context(), time.Now()))
	for name, content := range files(t, dir) {
		assert.Zero(t, bytes.Count(content, []byte("leaver")), name)
	}
	assert.Equal(t, want, contents(t, open(t, files(t, dir).write(t))))
}
