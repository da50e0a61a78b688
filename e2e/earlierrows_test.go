package e2e

import (
	"encoding/json"
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// These put rows back as an earlier release stored them.

// rewrite changes an item, or makes it. It is left with no due time unless change gives it one.
func (w *world) rewrite(partition, sort string, change func(fields object, item *table.Item)) {
	key, fields := table.Key{Partition: partition, Sort: sort}, object{}
	before, err := w.gateway.Table.Get(w.t.Context(), key)
	if err == nil {
		require.NoError(w.t, json.Unmarshal(before.Data, &fields))
	}
	item := table.Item{Key: key}
	change(fields, &item)
	item.Data = must(json.Marshal(fields))
	require.NoError(w.t, w.gateway.Table.Commit(w.t.Context(), []table.Write{{Item: item, Expect: before.Version}}))
}

func TestEventsThatWereRowsStayInACommandsHistory(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	id := l.desk.submit(prompt("SLOW"))
	l.owner.awaitStatus(id, "dispatched")
	events := "/v1/commands/" + id + "/events"
	for i, event := range l.owner.get(events).is(200).get("events").Array() {
		l.rewrite(id, fmt.Sprintf("event#%04d", i+1), func(fields object, _ *table.Item) {
			require.NoError(t, json.Unmarshal([]byte(event.Raw), &fields))
			fields["id"], fields["number"] = fmt.Sprint("cmdevt_row", i+1), i+1
		})
	}
	l.rewrite(id, "self", func(fields object, _ *table.Item) { delete(fields, "changes") })
	until(t, "the turn runs", func() bool { return len(l.prompts()) == 1 })
	l.t3.Hurry(sim.MainThread)
	l.owner.awaitStatus(id, "completed")

	whole := l.owner.get(events).is(200)
	assert.Equal(t, []string{"queued", "dispatched", "completed"}, whole.texts("events.#.status"))
	assert.Equal(t, []string{"cmdevt_row1", "cmdevt_row2"}, whole.texts("events.#.id")[:2])
	cursor := ""
	for _, want := range []string{"completed", "dispatched", "queued"} {
		page := l.owner.get(events + "?limit=1&cursor=" + cursor).is(200)
		assert.Equal(t, []string{want}, page.texts("events.#.status"))
		cursor = page.text("nextCursor")
	}
	assert.Empty(t, cursor)
}

func TestALeaseThatWasKeptApartStillEndsAndIsStillRenewed(t *testing.T) {
	for name, want := range map[string][]string{"silent": {"connector.offline"}, "alive": nil} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).addLaptop(2)
			end := wire.At(l.clock.Now().Add(90 * time.Second))
			l.rewrite(l.id, "self", func(object, *table.Item) {})
			l.rewrite("presence#"+l.id, "self", func(fields object, item *table.Item) {
				fields["userId"], fields["environmentId"], fields["connectorDownAt"], item.Due = l.owner.id, l.id, end, work.At(end)
			})
			if name == "silent" {
				l.uplink.refuseDials(1 << 20)
				l.uplink.silence()
			}
			l.clock.Advance(time.Minute)
			until(t, "a heartbeat is stored", func() bool {
				return name == "silent" || must(l.gateway.Table.Get(t.Context(), table.Key{Partition: l.id, Sort: "self"})).Due.Queue != ""
			})
			l.clock.Advance(time.Minute)
			until(t, "the old due time is dealt with", func() bool {
				return must(l.gateway.Table.Get(t.Context(), table.Key{Partition: "presence#" + l.id, Sort: "self"})).Due.Queue == ""
			})
			assert.ElementsMatch(t, want, l.owner.told())
		})
	}
}

func TestACardWithNoCopyForPollsStillReachesAController(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	shown := func() []string {
		l.desk.post("/v1/device/heartbeat", nil).is(200)
		return l.desk.get("/v1/device/approvals").is(200).texts("handovers.#.id")
	}
	earlier := l.mainAgent().card("notion")
	require.NoError(t, table.Update(t.Context(), l.gateway.Table, func(tx *table.Tx) error {
		copies := must(tx.Query(t.Context(), table.Query{Partition: "inbox#" + l.owner.id, Prefix: "card#"})).Items
		require.Len(t, copies, 1)
		tx.Delete(t.Context(), copies[0].Key)
		return nil
	}))
	assert.Equal(t, []string{path.Base(earlier)}, shown())

	l.owner.post(earlier+"/decline", nil).is(200)
	assert.Empty(t, shown())
	later := l.agent(sim.FullAccessThread).card("linear")
	assert.Equal(t, []string{path.Base(later)}, shown())
}
