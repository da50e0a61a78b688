package feeds_test

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/functions/threads"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/platform/table"
)

// countingTable counts the writes of threads.
type countingTable struct {
	table.Table
	threadWrites atomic.Int32
}

func (c *countingTable) Commit(ctx context.Context, writes []table.Write) error {
	for _, write := range writes {
		if write.Op == table.Put && strings.HasPrefix(write.Item.Key.Sort, "thread#") {
			c.threadWrites.Add(1)
		}
	}
	return c.Table.Commit(ctx, writes)
}

func TestTextInProgressGoesToWatchersAndNotIntoTheTable(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		w := rig.PrepareWorld(t)
		store := &countingTable{Table: w.Gateway.Table}
		w.Gateway.Table = store
		w.Serve()
		l := w.AddLaptop(version)
		phone, desk := l.Owner.Subscribe("/v1"), l.Desk.Subscribe("/v1/device")
		assert.Equal(t, "live", l.Owner.Post(l.ThreadPath(sim.MainThread)+"/watch", nil).Is(200).Text("watch.state"))
		phone.Await("t3.thread.snapshot", sim.MainTitle)

		before := store.threadWrites.Load()
		id := l.Desk.Submit(rig.Prompt("STREAM ECHO " + strings.Repeat("word ", 40) + "end"))
		l.PassTimeUntil("some of it has come", func() bool { return phone.Has("t3.thread.event", `word ","streaming":true`) })
		l.PassTimeUntilStatus(id, "completed")
		l.PassTimeUntil("all of it has come", func() bool { return phone.Has("t3.thread.event", `end","streaming":false`) })
		assert.LessOrEqual(t, store.threadWrites.Load()-before, int32(6), "43 words were streamed")
		desk.Await("command.reconciled", id)
		assert.Empty(t, desk.Named("t3.thread.event"))

		assert.True(t, l.Owner.Do(http.MethodDelete, l.ThreadPath(sim.MainThread)+"/watch", nil).Is(200).Get("released").Bool())
		phone.Await("t3.thread.status", "unwatched")
	})
}

func TestManyMessagesInATurnCostFewWrites(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t)
		store := &countingTable{Table: w.Gateway.Table}
		w.Gateway.Table = store
		w.Serve()
		l := w.AddLaptop(2)
		live := rig.DropFirst(l.Uplink, true, `"type":"live"`, rig.Pass)
		before := store.threadWrites.Load()
		l.T3.Type(sim.MainThread, "CHATTY SLOW")
		l.PassTimeUntil("the last message is on the device", func() bool {
			return l.Desk.Get("/v1/device/thread-output").Text("response.lines.0") == "Step 200."
		})
		assert.Equal(t, "streaming", l.Desk.Get("/v1/device/thread-output").Text("response.state"))
		assert.LessOrEqual(t, store.threadWrites.Load()-before, int32(6))
		assert.Zero(t, live.Load(), "nobody watches")
	})
}

func TestADeviceHearsOnlyWhatConcernsIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		other := l.Owner.AddDevice("agent-controller", l.ID, sim.FullAccessThread)
		mine, theirs, stranger := l.Desk.FollowSSE("/v1/device/events", ""), other.Subscribe("/v1/device"), l.Nobody.SignUp("second").Subscribe("/v1")
		id := l.Desk.Submit(rig.Prompt("hello"))
		mine.Await("command.reconciled", id)

		l.Owner.Do(http.MethodPut, "/v1/devices/"+other.ID+"/config", object{"shellCommand": "make"}).Is(200)
		theirs.Await("device.refresh", other.ID)
		l.Hold(other, "sudo true")
		mine.Await("device.refresh", `["approvals"]`)
		assert.Empty(t, theirs.Named("command.reconciled"))
		assert.False(t, mine.Has("device.refresh", other.ID))
		assert.Empty(t, mine.Named("state.changed"))
		assert.Len(t, stranger.Named("state.changed"), 1, "only its greeting")
	})
}

func TestRevokingACredentialEndsItsFeeds(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		reader := w.Owner.Scoped("read")
		socket, stream := reader.Subscribe("/v1"), reader.FollowSSE("/v1/events", "")
		w.Owner.Do(http.MethodDelete, "/v1/tokens/"+reader.ID, nil).Is(200)
		rig.Until(t, "both have ended", func() bool { return socket.HasEnded() && stream.HasEnded() })
		assert.False(t, stream.Has("state.changed", "token.revoked"))
	})
}

func TestSSEResumesAfterItsLastEvent(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		first := w.Owner.FollowSSE("/v1/events", "")
		first.Await("device.refresh", "approvals")
		w.Owner.Scoped("read")
		first.Await("state.changed", "token.created")
		first.Stop()

		w.Owner.Post("/v1/devices", object{"label": "Made meanwhile"}).Is(201)
		second := w.Owner.FollowSSE("/v1/events", first.LastID)
		second.Await("state.changed", "device.created")
		assert.False(t, second.Has("state.changed", "token.created"))
		assert.False(t, second.Has("device.refresh", "approvals"), "it missed nothing")
		second.Stop()

		w.Clock.Advance(10 * time.Minute)
		w.Owner.FollowSSE("/v1/events", second.LastID).Await("device.refresh", "approvals")
	})
}

func TestOnLambdaAnSSEReplyEnds(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.NewWorld(t)
		invoke := func(lastID string) events.APIGatewayV2HTTPResponse {
			event := events.APIGatewayV2HTTPRequest{
				RawPath: "/v1/events",
				Headers: map[string]string{"authorization": w.Owner.Headers["Authorization"], "last-event-id": lastID},
			}
			event.RequestContext.HTTP.Method = http.MethodGet
			response, err := httpapi.Serve(threads.Routes())(w.Gateway)(t.Context(), event)
			require.NoError(t, err)
			return response
		}
		first := invoke("")
		assert.True(t, strings.HasPrefix(first.Body, "retry: 2000\n\nevent: connected\n"), first.Body)
		w.Owner.Scoped("read")
		assert.Contains(t, invoke(first.Headers[httpapi.LastEventIDHeader]).Body, `"latestAction":"token.created"`)
	})
}

func TestAThreadCanBeWatchedBeforeItExists(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		phone := l.Owner.Subscribe("/v1")
		l.Owner.Post(l.ThreadPath("soon")+"/watch", nil).Is(200)
		l.T3.AddThread("soon", "Soon", "approval-required")
		l.T3.Type("soon", "ECHO here now")
		l.PassTimeUntil("its text has come", func() bool { return phone.Has("t3.thread.event", `here now","streaming":false`) })
	})
}

func TestTheTokenThatAnAgentCanReadHoldsBackNoPush(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		weak := l.Owner.Scoped("read", "send")
		weak.Post(l.ThreadPath(sim.MainThread)+"/watch", object{"visible": true}).Fails(403, "insufficient_scope")
		weak.Post(l.ThreadPath(sim.MainThread)+"/watch", nil).Is(200)
	})
}

func TestAWatchOnAThreadThatIsGoneDoesNotKeepTheConnectorFromStopping(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.Owner.Post(l.ThreadPath("gone")+"/watch", nil).Is(200)
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("this follows the watch")), "completed")
		stopped := make(chan struct{})
		go func() {
			l.StopConnector()
			close(stopped)
		}()
		select {
		case <-stopped:
		case <-time.After(rig.Patience):
			t.Fatal("the connector is still running")
		}
	})
}

func TestEachThreadThatIsOpenedHasLiveTextHoweverManyCameBefore(t *testing.T) {
	for name, unwatches := range map[string]rig.Fate{"the laptop hears which have ended": rig.Pass, "it does not": rig.Discard} {
		rig.RunCase(t, name, func(t *testing.T) {
			l := rig.NewWorld(t).AddLaptop(2)
			phone := l.Owner.Subscribe("/v1")
			l.Uplink.SetJudge(func(_ bool, message string) rig.Fate {
				if strings.Contains(message, `"method":"unwatch"`) {
					return unwatches
				}
				return rig.Pass
			})
			for i := range 40 {
				l.Owner.Post(l.ThreadPath(strconv.Itoa(i))+"/watch", nil).Is(200)
			}
			l.Owner.Post(l.ThreadPath(sim.MainThread)+"/watch", nil).Is(200)
			l.T3.Type(sim.MainThread, "ECHO the last")
			l.PassTimeUntil("its text has come", func() bool { return phone.Has("t3.thread.event", `the last","streaming":false`) })
		})
	}
}

func TestANewWatchReplacesTheOldestThatNobodySees(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		phone := l.Owner.Subscribe("/v1")
		path := func(i int) string { return l.ThreadPath(strconv.Itoa(i)) + "/watch" }
		for i := range 17 {
			l.Owner.Post(path(i), object{"visible": i == 0}).Is(200)
			l.Clock.Advance(10 * time.Millisecond)
		}
		phone.Await("t3.thread.status", "replaced")
		for i := range 17 {
			assert.Equal(t, i != 1, l.Owner.Do(http.MethodDelete, path(i), nil).Is(200).Get("released").Bool(), "watch %d", i)
		}
	})
}
