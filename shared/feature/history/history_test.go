package history_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/table"
)

// sweepHistory passes some days, and waits for that day's sweep to end.
func sweepHistory(w *rig.World, days int) {
	w.Clock.Advance(time.Duration(days) * 24 * time.Hour)
	require.NoError(w.T, w.Gateway.Health.Tick(w.T.Context()))
	rig.Until(w.T, "the sweep rests", func() bool {
		item, err := w.Gateway.Table.Get(w.T.Context(), table.Key{Partition: "history#" + w.Owner.ID, Sort: "self"})
		return err == nil && item.Due.At.After(w.Clock.Now())
	})
}

func TestOldHistoryIsDeletedAndWhatStillMattersIsKept(t *testing.T) {
	rig.EmbeddedOnly(t)
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t, "HISTORY_RETENTION_DAYS=2")
		l := w.AddLaptop(2)
		long := l.Desk.Submit(rig.Prompt("ECHO " + strings.Repeat("long ", 4000)))
		l.Owner.AwaitStatus(long, "completed")
		for range 45 {
			l.Desk.Submit(object{"type": "status"})
		}
		gone := w.Owner.AddDevice("agent-controller", "", "")
		w.Owner.Post("/v1/devices/"+gone.ID+"/revoke", nil).Is(200)
		w.Owner.Remove("/v1/devices/" + gone.ID).Is(200)
		running := l.Desk.Submit(rig.Prompt("APPROVE"))
		l.AwaitCard("providerApprovals")
		l.SwitchOff()
		commands := func() []string { return w.Owner.Get("/v1/commands").Is(200).Texts("commands.#.id") }

		sweepHistory(w, 1)
		require.Len(t, commands(), 47)
		require.Equal(t, "47", w.Owner.Summary().Text("summary.commands.total"))
		recent := l.Desk.Submit(object{"type": "status"})

		w.Clock.Advance(time.Minute)
		sweepHistory(w, 1)
		assert.Equal(t, []string{running, recent}, commands())
		assert.Equal(t, []string{running}, w.Owner.Get(l.ThreadPath("thread-main")+"/commands").Texts("commands.#.id"))
		assert.Empty(t, rig.Must(w.Gateway.Blobs.List(t.Context(), w.Owner.ID, "", 10)))
		assert.Equal(t, []string{"device.deleted", "command.completed"}, w.Owner.Get("/v1/audit").Texts("events.#.action"))
		assert.Equal(t, "1", w.Owner.Summary().Text("summary.commands.total"), "the counts are of the log that is kept")
	})
}

func TestHistoryIsKeptByDefault(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.Desk.Submit(object{"type": "status"})
		_, err := l.Gateway.Table.Get(t.Context(), table.Key{Partition: "history#" + l.Owner.ID, Sort: "self"})
		assert.ErrorIs(t, err, table.ErrNotFound, "nothing is set to delete it")
	})
}
