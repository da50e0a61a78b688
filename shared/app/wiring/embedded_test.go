package wiring_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/core"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
)

func TestDataOfANewerReleaseIsRefusedUntouched(t *testing.T) {
	dir, base := t.TempDir(), wiring.Base{Clock: clockwork.NewFakeClock(), Log: slog.New(slog.DiscardHandler)}
	gateway, release, err := wiring.Embedded(t.Context(), base, dir)
	require.NoError(t, err)
	require.NoError(t, table.Update(t.Context(), gateway.Table, func(tx *table.Tx) error {
		tx.Put(core.Format{Version: core.FormatVersion + 1})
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

func TestQueuesAreFilledAgainFromTheTable(t *testing.T) {
	clock := clockwork.NewFakeClock()
	dir, base := t.TempDir(), wiring.Base{Clock: clock, Log: slog.New(slog.DiscardHandler)}
	gateway, release, err := wiring.Embedded(t.Context(), base, dir)
	require.NoError(t, err)
	row := table.Item{Key: table.Key{Partition: "deliveries#1", Sort: "1"}, Due: table.Due{Queue: work.PushQueue, At: clock.Now().Add(3 * time.Second)}}
	require.NoError(t, gateway.Table.Commit(t.Context(), []table.Write{{Item: row}}))
	require.NoError(t, release())

	gateway, release, err = wiring.Embedded(t.Context(), base, dir)
	require.NoError(t, err)
	defer func() { require.NoError(t, release()) }()
	clock.Advance(3 * time.Second)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	messages, err := gateway.Queues.Push.Receive(ctx)
	require.NoError(t, err)
	require.Len(t, messages, 1)
	require.JSONEq(t, `{"partition":"deliveries#1","sort":"1"}`, messages[0].Body)
}
