package wiring_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/app"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/platform/table"
)

func TestDataOfANewerReleaseIsRefusedUntouched(t *testing.T) {
	dir, base := t.TempDir(), wiring.Base{Clock: clockwork.NewFakeClock(), Log: slog.New(slog.DiscardHandler)}
	gateway, release, err := wiring.Embedded(t.Context(), base, dir)
	require.NoError(t, err)
	require.NoError(t, table.Update(t.Context(), gateway.Table, func(tx *table.Tx) error {
		tx.Put(app.Format{Version: app.FormatVersion + 1})
		return nil
	}))
	require.NoError(t, release())
	before, err := os.ReadFile(filepath.Join(dir, "table.db"))
	require.NoError(t, err)

	_, _, err = wiring.Embedded(t.Context(), base, dir)
	require.ErrorContains(t, err, "run a newer agentctl")
	after, err := os.ReadFile(filepath.Join(dir, "table.db"))
	require.NoError(t, err)
	require.Equal(t, before, after)
}
