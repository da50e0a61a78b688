package wiring_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/app/wiring"
)

func startAndStop(t *testing.T, dir string) error {
	_, release, err := wiring.Embedded(t.Context(), wiring.Base{Clock: clockwork.NewFakeClock(), Log: slog.New(slog.DiscardHandler)}, dir)
	if err != nil {
		return err
	}
	return release()
}

func TestADamagedKeyIsRefusedByNameUntilItIsBackOrGivenUp(t *testing.T) {
	for _, name := range []string{wiring.SealKeyFile, wiring.SigningKeyFile} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		require.NoError(t, startAndStop(t, dir))
		key, err := os.ReadFile(path)
		require.NoError(t, err)
		startWith := func(content string) error {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
			return startAndStop(t, dir)
		}

		require.ErrorContains(t, startWith(""), path+" cannot be trusted: it is empty")
		require.ErrorContains(t, startWith(string(key[:40])), path+" cannot be trusted: it is damaged")
		require.ErrorContains(t, startWith(string(key[0]^1)+string(key[1:])), path+" cannot be trusted: it is damaged")
		require.NoError(t, os.Remove(path))
		require.ErrorContains(t, startAndStop(t, dir), path+" cannot be trusted: it is missing")
		require.NoError(t, startWith(string(key)+"\r\n"))

		require.NoError(t, startWith("new\n"))
		require.NoError(t, startAndStop(t, dir))
		require.ErrorContains(t, startWith(string(key)), "another gateway's")
	}
}

func TestKeysWithoutTheirTableAreRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../platform/table/format1/testdata/crashed")))
	require.NoError(t, os.Remove(filepath.Join(dir, wiring.TableFile)))
	require.ErrorContains(t, startAndStop(t, dir), "table.db cannot be trusted: it is missing")
}

func TestOneProcessHoldsAFolder(t *testing.T) {
	dir := t.TempDir()
	_, release, err := wiring.Embedded(t.Context(), wiring.Base{Clock: clockwork.NewFakeClock(), Log: slog.New(slog.DiscardHandler)}, dir)
	require.NoError(t, err)
	require.ErrorIs(t, startAndStop(t, dir), wiring.ErrInUse)
	require.NoError(t, release())
	require.NoError(t, startAndStop(t, dir))
}
