package journal

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWithdrawalOfAPromptThatNeverCameIsForgotten(t *testing.T) {
	j, err := Open(filepath.Join(t.TempDir(), "journal.db"), "connector")
	require.NoError(t, err)
	defer j.Close()
	err = j.Update(func(e *Entry) { e.Withdrawn, e.Begun = "stopped", e.RequestID == "begun" }, "never came", "begun")
	require.NoError(t, err)
	start := time.Now()
	withdrawnAfter := func(wait time.Duration, id string) string {
		_, err := j.Prune(start.Add(wait))
		require.NoError(t, err)
		entry, err := j.Get(id)
		require.NoError(t, err)
		return entry.Withdrawn
	}
	assert.Equal(t, "stopped", withdrawnAfter(0, "never came"))
	assert.Equal(t, "stopped", withdrawnAfter(47*time.Hour, "never came"))
	assert.Empty(t, withdrawnAfter(49*time.Hour, "never came"))
	assert.Equal(t, "stopped", withdrawnAfter(49*time.Hour, "begun"))
}
