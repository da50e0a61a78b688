package sqltable

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/table"
)

func TestOnlyACountGoesUnsyncedAndUnnumbered(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table.db")
	store, err := Open(path)
	require.NoError(t, err)
	defer store.Close()
	const normal, full = 1, 2
	expect := func(wantLevel int, wantCommits int64) {
		t.Helper()
		var level int
		require.NoError(t, store.writer.conn.QueryRowContext(t.Context(), "PRAGMA synchronous").Scan(&level))
		assert.Equal(t, wantLevel, level)
		last, _, err := readMark(path + MarkSuffix)
		require.NoError(t, err)
		assert.Equal(t, wantCommits, last.commits)
	}
	before := store.state.commits

	_, err = store.Count(t.Context(), table.Key{Partition: "rate", Sort: "1"}, time.Now().Add(time.Hour))
	require.NoError(t, err)
	expect(normal, before)

	require.NoError(t, store.Commit(t.Context(), []table.Write{{Item: table.Item{Key: table.Key{Partition: "p", Sort: "a"}, Data: []byte("1")}}}))
	expect(full, before+1)
}
