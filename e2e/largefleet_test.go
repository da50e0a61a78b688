package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/table"
)

// watchedTable counts reads of devices.
type watchedTable struct {
	table.Table
	deviceReads atomic.Int64
}

func (t *watchedTable) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if strings.HasPrefix(key.Partition, "dev_") {
		t.deviceReads.Add(1)
	}
	return t.Table.Get(ctx, key)
}

func (t *watchedTable) readsOf(do func()) int64 {
	before := t.deviceReads.Load()
	do()
	return t.deviceReads.Load() - before
}

func TestNoPollOrLookUpReadsAWholeFleet(t *testing.T) {
	embeddedOnly(t)
	w := prepareWorld(t)
	watched := &watchedTable{Table: w.gateway.Table}
	w.gateway.Table = watched
	w.serve()

	l := w.addLaptop(2)
	for range 120 {
		w.owner.post("/v1/devices", object{"label": "Spare"}).is(201)
	}
	hall := w.owner.addDevice("agent-controller", l.id, sim.MainThread)

	bound := func() []string {
		return w.owner.get(l.path() + "/dependencies").is(200).texts("dependencies.devices.#.label")
	}
	assert.Equal(t, []string{"Desk", "Desk"}, bound())
	w.owner.put("/v1/devices/"+hall.id+"/config", object{"label": "Hall", "threadId": "another"}).is(200)
	assert.Zero(t, watched.readsOf(func() { assert.Equal(t, []string{"Desk", "Hall"}, bound()) }))

	counts := func() string {
		return l.desk.get("/v1/device/display").is(200).get("display.counts.[devices,onlineDevices]").Raw
	}
	until(t, "the fleet has been counted", func() bool { return counts() == "[122,1]" })
	assert.EqualValues(t, 1, watched.readsOf(func() { counts() }), "its own credential")
	hall.beat()
	w.clock.Advance(time.Minute)
	until(t, "it has been counted again", func() bool { return counts() == "[122,2]" })

	console := w.owner.subscribe("/v1")
	assert.Less(t, watched.readsOf(func() {
		w.owner.remove(l.threadPath(sim.MainThread)).is(200, 202)
		console.await("threads.changed", `"clearedDeviceCount":1`)
	}), int64(20))
	w.owner.post("/v1/devices/"+hall.id+"/transfer-reset", nil).is(200)
	assert.Equal(t, []string{"Desk"}, bound())
}

func TestAFleetsSocketsDoNotCrowdOutItsOwners(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	console, desk := w.owner.subscribe("/v1"), w.owner.addBoard("Desk", "1.0.0")
	w.clock.Advance(time.Second)
	first := desk.subscribe("/v1/device")
	w.clock.Advance(time.Second)
	for range feed.MaxSubscribers - 1 {
		desk.subscribe("/v1/device")
	}
	until(t, "a socket has made room", func() bool { return first.hasEnded() || console.hasEnded() })
	require.False(t, console.hasEnded())
	console.await("controls.changed", w.owner.savePrompt("still heard"))
}

func TestDevicesThatComeOnlineWakeNoOthersStream(t *testing.T) {
	embeddedOnly(t)
	w := newWorld(t)
	desk := w.owner.addBoard("Desk", "1.0.0")
	stream := desk.followSSE("/v1/device/events", "")
	stored := func() int64 {
		return must(table.Read[feed.Log](t.Context(), w.gateway.Table, feed.Log{UserID: w.owner.id}.Key())).Last
	}
	hall := w.owner.addDevice("agent-controller", "", "")
	before := stored()
	hall.beat()
	assert.Equal(t, before, stored())

	console := w.owner.followSSE("/v1/events", fmt.Sprint(before))
	console.await("state.changed", "") // since it has missed one
	hall.post("/v1/device/heartbeat", object{"firmwareVersion": "2.0.0"}).is(200)
	console.await("device.changed", hall.id)
	w.owner.post("/v1/devices/"+desk.id+"/rotate-secret", nil).is(200, 201, 202)
	stream.await("device.refresh", "secret-rotation-started")
}
