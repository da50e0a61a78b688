package release_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/infra/release"
)

func TestEachKindOfArchiveGivesItsProgramBackAndIsTheSameEachTime(t *testing.T) {
	for system, name := range map[string]string{"darwin": "agentctl_darwin_arm64.tar.gz", "windows": "agentctl_windows_arm64.zip"} {
		dir, manifest := t.TempDir(), new(release.Manifest)
		for range 2 {
			require.NoError(t, manifest.Add(dir, system, "arm64", []byte("program")))
		}
		archive := manifest.Archives[0]
		assert.Equal(t, archive, manifest.Archives[1])
		packed, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)

		program, err := archive.Unpack(packed)
		require.NoError(t, err)
		assert.Equal(t, "program", string(program))
		_, err = archive.Unpack(packed[1:])
		assert.ErrorContains(t, err, "checksum")
		archive.ProgramSHA256 = release.Checksum(nil)
		_, err = archive.Unpack(packed)
		assert.ErrorContains(t, err, "the program in")
	}
}
