package backup_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/infra/backup"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/platform/table"
)

// The first release wrote this backup. Never write it again.
const (
	firstBackup = "testdata/format-1.zip"
	itsDevice   = "dev_d566b432-b9b2-49ed-a2cd-9747d19fe20d"
)

var base = wiring.Base{Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)}

// restoreAndBackUp checks what a backup brings back, and returns a new backup of that.
func restoreAndBackUp(t *testing.T, from string) (to string) {
	dir := t.TempDir()
	_, err := backup.Restore(t.Context(), base, from, dir)
	require.NoError(t, err)
	gateway, release, err := wiring.Embedded(t.Context(), base, dir)
	require.NoError(t, err)
	stored, err := table.Read[device.Device](t.Context(), gateway.Table, device.Key(itsDevice))
	require.NoError(t, err)
	assert.EqualValues(t, "Stored", stored.Label)

	var archive bytes.Buffer
	require.NoError(t, backup.Write(t.Context(), gateway, dir, &archive))
	require.NoError(t, release())
	to = filepath.Join(t.TempDir(), "backup.zip")
	require.NoError(t, os.WriteFile(to, archive.Bytes(), 0o600))
	return to
}

func TestABackupOfEitherFormatIsRestored(t *testing.T) {
	restoreAndBackUp(t, restoreAndBackUp(t, firstBackup))
}

// repacked is a backup whose own checksums hold, although a file in it was damaged.
func repacked(t *testing.T, path, name string, damage func([]byte) []byte) string {
	from, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer from.Close()
	var archive bytes.Buffer
	to := zip.NewWriter(&archive)
	for _, file := range from.File {
		content, err := fs.ReadFile(from, file.Name)
		require.NoError(t, err)
		if file.Name == name {
			content = damage(content)
		}
		entry, err := to.Create(file.Name)
		require.NoError(t, err)
		_, err = entry.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, to.Close())
	path = filepath.Join(t.TempDir(), "backup.zip")
	require.NoError(t, os.WriteFile(path, archive.Bytes(), 0o600))
	return path
}

func TestRestoreChecksWhatItRestores(t *testing.T) {
	refuses := func(path, name string, damage func([]byte) []byte) {
		dir := t.TempDir()
		_, err := backup.Restore(t.Context(), base, repacked(t, path, name, damage), dir)
		require.ErrorContains(t, err, name)
		assert.NotContains(t, err.Error(), ".restoring", "its advice is for a data folder")
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
	current := restoreAndBackUp(t, firstBackup)
	for _, path := range []string{firstBackup, current} {
		for _, name := range []string{wiring.TableFile, wiring.SealKeyFile, wiring.SigningKeyFile} {
			refuses(path, name, func([]byte) []byte { return nil })
			refuses(path, name, func(content []byte) []byte { return content[:len(content)/4] })
		}
	}
	refuses(current, wiring.TableFile, func(content []byte) []byte { return bytes.ReplaceAll(content, []byte("Stored"), []byte("Stolen")) })
}
