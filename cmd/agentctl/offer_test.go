package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderCanBeTypedOrDroppedOnTheTerminal(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "my project")
	require.NoError(t, os.Mkdir(folder, 0o700))
	for _, answer := range []string{folder, `"` + folder + `"`, "'" + folder + "'", strings.ReplaceAll(folder, " ", `\ `)} {
		chosen, err := choose(answer, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{folder}, chosen)
	}
}
