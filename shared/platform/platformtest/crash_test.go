package platformtest_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/platform/table/bolttable"
	"agentcontroller/shared/platform/writelog"
)

// The embedded table has some items in its file, and the newer ones in its log. A crash is a copy of its open files.

func files(t require.TestingT, dir string) map[string][]byte {
	found := map[string][]byte{}
	// The log is read first, since a checkpoint may move its entries into the file.
	for _, name := range []string{"table.db.log0", "table.db.log1", "table.db"} {
		if content, err := os.ReadFile(filepath.Join(dir, name)); !os.IsNotExist(err) {
			require.NoError(t, err)
			found[name] = content
		}
	}
	return found
}

func reopen(t require.TestingT, dir string, from map[string][]byte) *bolttable.Table {
	for name, content := range from {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	store, err := bolttable.Open(filepath.Join(dir, "table.db"))
	require.NoError(t, err)
	return store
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

func TestEmbeddedTableIsAMapThroughCheckpointsAndCrashes(t *testing.T) {
	ctx, sorts := t.Context(), rapid.SampledFrom([]string{"a", "a#1", "a#2", "a#3", "b", "b#1", "b#2", "é"})
	check := rapid.Custom(func(r *rapid.T) bool {
		dir, model := t.TempDir(), map[string]string{}
		store := reopen(r, dir, nil)
		defer func() { assert.NoError(r, store.Close()) }()
		for step := range 40 {
			sort := sorts.Draw(r, "sort")
			item, _ := store.Get(ctx, key(sort))
			require.Equal(r, model[sort], string(item.Data))
			switch action := rapid.IntRange(0, 19).Draw(r, "action"); action {
			case 16:
				left := files(r, dir)
				require.NoError(r, store.Close())
				store = reopen(r, dir, left)
			case 17, 18, 19:
				require.NoError(r, store.Sweep(ctx, time.Now())) // begins with a checkpoint
			case 11, 12, 13, 14, 15:
				require.NoError(r, store.Commit(ctx, []table.Write{{Op: table.Delete, Item: table.Item{Key: key(sort)}, Expect: item.Version}}))
				delete(model, sort)
			default:
				model[sort] = fmt.Sprint(step)
				require.NoError(r, store.Commit(ctx, []table.Write{put(sort, model[sort], item.Version)}))
			}
			query := table.Query{Partition: "p", Prefix: rapid.SampledFrom([]string{"", "a#", "b"}).Draw(r, "prefix"), Descending: rapid.Bool().Draw(r, "descending"), Limit: step%3 + 1}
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

func TestEmbeddedTableDropsATornCommitWhole(t *testing.T) {
	dir := t.TempDir()
	store := reopen(t, dir, nil)
	require.NoError(t, store.Commit(t.Context(), []table.Write{put("kept", "1", "")}))
	require.NoError(t, store.Commit(t.Context(), []table.Write{put("first", "2", ""), put("second", "cut here", "")}))
	left := files(t, dir)
	require.NoError(t, store.Close())
	assert.Equal(t, []string{"table.db"}, slices.Collect(maps.Keys(files(t, dir))), "a clean stop leaves one file")

	left["table.db.log1"] = bytes.Replace(left["table.db.log1"], []byte("here"), make([]byte, 4), 1)
	store = reopen(t, dir, left)
	defer store.Close()
	assert.Equal(t, map[string]string{"kept": "1"}, contents(t, store))
}

func TestEmbeddedTableRecoversFromACrashDuringACheckpoint(t *testing.T) {
	dir := t.TempDir()
	store := reopen(t, dir, nil)
	require.NoError(t, store.Commit(t.Context(), []table.Write{put("a", "old", ""), put("b", "old", "")}))
	unwritten := files(t, dir)["table.db"]
	require.NoError(t, store.Sweep(t.Context(), time.Now()))
	require.NoError(t, store.Commit(t.Context(), []table.Write{put("b", "new", mustGet(t, store, "b").Version)}))
	left := files(t, dir)
	require.NoError(t, store.Close())

	left["table.db"] = unwritten
	store = reopen(t, dir, left)
	defer store.Close()
	assert.Equal(t, map[string]string{"a": "old", "b": "new"}, contents(t, store))
}

func TestEmbeddedTableKeepsConcurrentCommitsOverManyLaps(t *testing.T) {
	dir, want := t.TempDir(), map[string]string{}
	store := reopen(t, dir, nil)
	var writers sync.WaitGroup
	for writer := range 8 {
		sort, filler := fmt.Sprint(writer), strings.Repeat("x", 100<<10)
		want[sort] = filler + "29"
		writers.Go(func() {
			for round := range 30 {
				item, _ := store.Get(t.Context(), key(sort))
				assert.True(t, round == 0 || string(item.Data) == fmt.Sprint(filler, round-1))
				assert.NoError(t, store.Commit(t.Context(), []table.Write{put(sort, fmt.Sprint(filler, round), item.Version)}))
			}
		})
	}
	writers.Wait()
	require.NoError(t, store.Close())
	store = reopen(t, dir, nil)
	defer store.Close()
	assert.True(t, maps.Equal(want, contents(t, store)))
}

func TestALogReadsNothingOfAnEarlierLap(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table.db")
	log := writelog.New(path, 1)
	defer log.Close(false)
	for _, lap := range [][]string{{"same", "stale"}, {"other"}, {"same"}} {
		for _, record := range lap {
			require.NoError(t, log.Append([]byte(record)))
		}
		require.NoError(t, log.NextLap())
	}
	for lap, want := range map[uint64][][]byte{1: nil, 2: {[]byte("other")}, 3: {[]byte("same")}, 4: nil} {
		records, err := writelog.Read(path, lap)
		require.NoError(t, err)
		assert.Equal(t, want, records, lap)
	}
}

func TestEmbeddedTableCopiesACheckpointOfManyTransactionsWhole(t *testing.T) {
	store, want := reopen(t, t.TempDir(), nil), map[string]string{}
	defer store.Close()
	for commit := range 45 {
		writes := make([]table.Write, table.MaxCommitWrites)
		for i := range writes {
			sort := fmt.Sprint(i, "#", commit)
			writes[i], want[sort] = put(sort, "1", ""), "1"
		}
		require.NoError(t, store.Commit(t.Context(), writes))
	}
	var file bytes.Buffer
	require.NoError(t, store.CopyTo(&file))
	copied := reopen(t, t.TempDir(), map[string][]byte{"table.db": file.Bytes()})
	defer copied.Close()
	assert.True(t, maps.Equal(want, contents(t, copied)))
}
