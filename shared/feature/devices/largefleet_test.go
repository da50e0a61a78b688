package devices_test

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
	"agentcontroller/e2e/rig"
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
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.PrepareWorld(t)
		watched := &watchedTable{Table: w.Gateway.Table}
		w.Gateway.Table = watched
		w.Serve()

		l := w.AddLaptop(2)
		for range 120 {
			w.Owner.Post("/v1/devices", object{"label": "Spare"}).Is(201)
		}
		hall := w.Owner.AddDevice("agent-controller", l.ID, sim.MainThread)

		bound := func() []string {
			return w.Owner.Get(l.Path() + "/dependencies").Is(200).Texts("dependencies.devices.#.label")
		}
		assert.Equal(t, []string{"Desk", "Desk"}, bound())
		w.Owner.Put("/v1/devices/"+hall.ID+"/config", object{"label": "Hall", "threadId": "another"}).Is(200)
		assert.Zero(t, watched.readsOf(func() { assert.Equal(t, []string{"Desk", "Hall"}, bound()) }))

		counts := func() string {
			return l.Desk.Get("/v1/device/display").Is(200).Get("display.counts.[devices,onlineDevices]").Raw
		}
		rig.Until(t, "the fleet has been counted", func() bool { return counts() == "[122,1]" })
		assert.EqualValues(t, 1, watched.readsOf(func() { counts() }), "its own credential")
		hall.Beat()
		w.Clock.Advance(time.Minute)
		rig.Until(t, "it has been counted again", func() bool { return counts() == "[122,2]" })

		console := w.Owner.Subscribe("/v1")
		assert.Less(t, watched.readsOf(func() {
			w.Owner.Remove(l.ThreadPath(sim.MainThread)).Is(200, 202)
			console.Await("threads.changed", `"clearedDeviceCount":1`)
		}), int64(20))
		w.Owner.Post("/v1/devices/"+hall.ID+"/transfer-reset", nil).Is(200)
		assert.Equal(t, []string{"Desk"}, bound())
	})
}

func TestAFleetsSocketsDoNotCrowdOutItsOwners(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		console, desk := w.Owner.Subscribe("/v1"), w.Owner.AddBoard("Desk", "1.0.0")
		w.Clock.Advance(time.Second)
		first := desk.Subscribe("/v1/device")
		w.Clock.Advance(time.Second)
		for range feed.MaxSubscribers - 1 {
			desk.Subscribe("/v1/device")
		}
		rig.Until(t, "a socket has made room", func() bool { return first.HasEnded() || console.HasEnded() })
		require.False(t, console.HasEnded())
		console.Await("controls.changed", w.Owner.SavePrompt("still heard"))
	})
}

func TestDevicesThatComeOnlineWakeNoOthersStream(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		rig.EmbeddedOnly(t)
		w := rig.NewWorld(t)
		desk := w.Owner.AddBoard("Desk", "1.0.0")
		stream := desk.FollowSSE("/v1/device/events", "")
		stored := func() int64 {
			return rig.Must(table.Read[feed.Log](t.Context(), w.Gateway.Table, feed.Log{UserID: w.Owner.ID}.Key())).Last
		}
		hall := w.Owner.AddDevice("agent-controller", "", "")
		before := stored()
		hall.Beat()
		assert.Equal(t, before, stored())

		console := w.Owner.FollowSSE("/v1/events", fmt.Sprint(before))
		console.Await("state.changed", "") // since it has missed one
		hall.Post("/v1/device/heartbeat", object{"firmwareVersion": "2.0.0"}).Is(200)
		console.Await("device.changed", hall.ID)
		w.Owner.Post("/v1/devices/"+desk.ID+"/rotate-secret", nil).Is(200, 201, 202)
		stream.Await("device.refresh", "secret-rotation-started")
	})
}
