package boltfile_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"agentcontroller/shared/boltfile"
)

func TestAnEmptyCutOrGarbledFileIsRefusedByNameAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.db")
	db, err := boltfile.Open(path)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error {
		entries, err := tx.CreateBucket([]byte("entries"))
		require.NoError(t, err)
		for i := range 200 {
			require.NoError(t, entries.Put(fmt.Append(nil, i), bytes.Repeat([]byte("x"), 200)))
		}
		return nil
	}))
	require.NoError(t, db.Close())
	whole, err := os.ReadFile(path)
	require.NoError(t, err)

	page := os.Getpagesize()
	zeroed := bytes.Clone(whole)
	clear(zeroed[4*page : 6*page])
	for _, content := range [][]byte{{}, whole[:100], whole[:2*page], whole[:5*page], zeroed} {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		_, err := boltfile.Open(path)
		require.ErrorContains(t, err, path+" cannot be trusted", "at %d bytes", len(content))
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, bytes.Equal(content, after))
	}

	require.NoError(t, os.WriteFile(path, whole, 0o600))
	db, err = boltfile.Open(path)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}
