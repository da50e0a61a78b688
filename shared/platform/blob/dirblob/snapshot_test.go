package dirblob_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/blob/dirblob"
)

func TestASnapshotHoldsWhatIsDeletedMeanwhile(t *testing.T) {
	dir, keys := t.TempDir(), []string{"a/early", "b/visited", "b/waiting"}
	store := dirblob.New(dir, nil, clockwork.NewFakeClock())
	for _, key := range keys {
		require.NoError(t, store.Put(t.Context(), key, []byte(key)))
	}
	var copied []string
	require.NoError(t, store.Snapshot(func() error { return store.Delete(t.Context(), keys[0]) }, func(key string, content io.Reader) error {
		data, err := io.ReadAll(content)
		assert.Equal(t, key, string(data))
		copied = append(copied, key)
		for _, key := range keys {
			require.NoError(t, store.Delete(t.Context(), key))
			_, err := store.Get(t.Context(), key)
			require.ErrorIs(t, err, blob.ErrNotFound)
		}
		return err
	}))
	assert.ElementsMatch(t, keys, copied)
	left, err := os.ReadDir(filepath.Join(dir, ".partial"))
	require.NoError(t, err)
	assert.Empty(t, left)
}
