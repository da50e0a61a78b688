package e2e

import (
	"bufio"
	"context"
	"fmt"
	"net"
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
	onBothProtocols(t, func(t *testing.T, version int) {
		w := prepareWorld(t)
		store := &countingTable{Table: w.gateway.Table}
		w.gateway.Table = store
		w.serve()
		l := w.addLaptop(version)
		phone, desk := l.owner.subscribe("/v1"), l.desk.subscribe("/v1/device")
		assert.Equal(t, "live", l.owner.post(l.threadPath(sim.MainThread)+"/watch", nil).is(200).text("watch.state"))
		phone.await("t3.thread.snapshot", sim.MainTitle)

		before := store.threadWrites.Load()
		id := l.desk.submit(prompt("STREAM ECHO " + strings.Repeat("word ", 40) + "end"))
		l.passTimeUntil("some of it has come", func() bool { return phone.has("t3.thread.event", `word ","streaming":true`) })
		l.passTimeUntilStatus(id, "completed")
		l.passTimeUntil("all of it has come", func() bool { return phone.has("t3.thread.event", `end","streaming":false`) })
		assert.LessOrEqual(t, store.threadWrites.Load()-before, int32(6), "43 words were streamed")
		desk.await("command.reconciled", id)
		assert.Empty(t, desk.named("t3.thread.event"))

		assert.True(t, l.owner.do(http.MethodDelete, l.threadPath(sim.MainThread)+"/watch", nil).is(200).get("released").Bool())
		phone.await("t3.thread.status", "unwatched")
	})
}

func TestManyMessagesInATurnCostFewWrites(t *testing.T) {
	w := prepareWorld(t)
	store := &countingTable{Table: w.gateway.Table}
	w.gateway.Table = store
	w.serve()
	l := w.addLaptop(2)
	live := dropFirst(l.uplink, true, `"type":"live"`, pass)
	before := store.threadWrites.Load()
	l.t3.Type(sim.MainThread, "CHATTY SLOW")
	l.passTimeUntil("the last message is on the device", func() bool {
		return l.desk.get("/v1/device/thread-output").text("response.lines.0") == "Step 200."
	})
	assert.Equal(t, "streaming", l.desk.get("/v1/device/thread-output").text("response.state"))
	assert.LessOrEqual(t, store.threadWrites.Load()-before, int32(6))
	assert.Zero(t, live.Load(), "nobody watches")
}

func TestADeviceHearsOnlyWhatConcernsIt(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	other := l.owner.addDevice("agent-controller", l.id, sim.FullAccessThread)
	mine, theirs, stranger := l.desk.followSSE("/v1/device/events", ""), other.subscribe("/v1/device"), l.nobody.signUp("second").subscribe("/v1")
	id := l.desk.submit(prompt("hello"))
	mine.await("command.reconciled", id)

	l.owner.do(http.MethodPut, "/v1/devices/"+other.id+"/config", object{"shellCommand": "make"}).is(200)
	theirs.await("device.refresh", other.id)
	l.hold(other, "sudo true")
	mine.await("device.refresh", `["approvals"]`)
	assert.Empty(t, theirs.named("command.reconciled"))
	assert.False(t, mine.has("device.refresh", other.id))
	assert.Empty(t, mine.named("state.changed"))
	assert.Len(t, stranger.named("state.changed"), 1, "only its greeting")
}

func TestRevokingACredentialEndsItsFeeds(t *testing.T) {
	w := newWorld(t)
	reader := w.owner.scoped("read")
	socket, stream := reader.subscribe("/v1"), reader.followSSE("/v1/events", "")
	w.owner.do(http.MethodDelete, "/v1/tokens/"+reader.id, nil).is(200)
	until(t, "both have ended", func() bool { return socket.hasEnded() && stream.hasEnded() })
	assert.False(t, stream.has("state.changed", "token.revoked"))
}

func TestSSEResumesAfterItsLastEvent(t *testing.T) {
	w := newWorld(t)
	first := w.owner.followSSE("/v1/events", "")
	first.await("device.refresh", "approvals")
	w.owner.scoped("read")
	first.await("state.changed", "token.created")
	first.stop()

	w.owner.post("/v1/devices", object{"label": "Made meanwhile"}).is(201)
	second := w.owner.followSSE("/v1/events", first.lastID)
	second.await("state.changed", "device.created")
	assert.False(t, second.has("state.changed", "token.created"))
	assert.False(t, second.has("device.refresh", "approvals"), "it missed nothing")
	second.stop()

	w.clock.Advance(10 * time.Minute)
	w.owner.followSSE("/v1/events", second.lastID).await("device.refresh", "approvals")
}

func TestOnLambdaAnSSEReplyEnds(t *testing.T) {
	w := newWorld(t)
	invoke := func(lastID string) events.APIGatewayV2HTTPResponse {
		event := events.APIGatewayV2HTTPRequest{RawPath: "/v1/events", Headers: map[string]string{"authorization": w.owner.headers["Authorization"], "last-event-id": lastID}}
		event.RequestContext.HTTP.Method = http.MethodGet
		response, err := httpapi.Serve(threads.Routes())(w.gateway)(t.Context(), event)
		require.NoError(t, err)
		return response
	}
	first := invoke("")
	assert.True(t, strings.HasPrefix(first.Body, "retry: 2000\n\nevent: connected\n"), first.Body)
	w.owner.scoped("read")
	assert.Contains(t, invoke(first.Headers[httpapi.LastEventIDHeader]).Body, `"latestAction":"token.created"`)
}

func TestFirmwareGetsSSEWithoutChunkFraming(t *testing.T) {
	w := newWorld(t)
	desk := w.owner.addDevice("agent-controller", "", "")
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.url, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "GET /v1/device/events?deviceId=%s&deviceSecret=%s HTTP/1.0\r\nHost: localhost\r\n\r\n", desk.id, desk.headers["x-device-secret"])
	require.NoError(t, err)
	lines := bufio.NewScanner(conn)
	for lines.Scan() && lines.Text() != "" {
		assert.NotContains(t, lines.Text(), "chunked")
	}
	require.True(t, lines.Scan())
	assert.Equal(t, "retry: 2000", lines.Text())
}

func TestAThreadCanBeWatchedBeforeItExists(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	phone := l.owner.subscribe("/v1")
	l.owner.post(l.threadPath("soon")+"/watch", nil).is(200)
	l.t3.AddThread("soon", "Soon", "approval-required")
	l.t3.Type("soon", "ECHO here now")
	l.passTimeUntil("its text has come", func() bool { return phone.has("t3.thread.event", `here now","streaming":false`) })
}

func TestTheTokenThatAnAgentCanReadHoldsBackNoPush(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	weak := l.owner.scoped("read", "send")
	weak.post(l.threadPath(sim.MainThread)+"/watch", object{"visible": true}).fails(403, "insufficient_scope")
	weak.post(l.threadPath(sim.MainThread)+"/watch", nil).is(200)
}

func TestAWatchOnAThreadThatIsGoneDoesNotKeepTheConnectorFromStopping(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.owner.post(l.threadPath("gone")+"/watch", nil).is(200)
	l.owner.awaitStatus(l.desk.submit(prompt("this follows the watch")), "completed")
	stopped := make(chan struct{})
	go func() {
		l.stopConnector()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(patience):
		t.Fatal("the connector is still running")
	}
}

func TestEachThreadThatIsOpenedHasLiveTextHoweverManyCameBefore(t *testing.T) {
	for name, unwatches := range map[string]fate{"the laptop hears which have ended": pass, "it does not": discard} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).addLaptop(2)
			phone := l.owner.subscribe("/v1")
			l.uplink.setJudge(func(_ bool, message string) fate {
				if strings.Contains(message, `"method":"unwatch"`) {
					return unwatches
				}
				return pass
			})
			for i := range 40 {
				l.owner.post(l.threadPath(strconv.Itoa(i))+"/watch", nil).is(200)
			}
			l.owner.post(l.threadPath(sim.MainThread)+"/watch", nil).is(200)
			l.t3.Type(sim.MainThread, "ECHO the last")
			l.passTimeUntil("its text has come", func() bool { return phone.has("t3.thread.event", `the last","streaming":false`) })
		})
	}
}

func TestANewWatchReplacesTheOldestThatNobodySees(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	phone := l.owner.subscribe("/v1")
	path := func(i int) string { return l.threadPath(strconv.Itoa(i)) + "/watch" }
	for i := range 17 {
		l.owner.post(path(i), object{"visible": i == 0}).is(200)
		l.clock.Advance(10 * time.Millisecond)
	}
	phone.await("t3.thread.status", "replaced")
	for i := range 17 {
		assert.Equal(t, i != 1, l.owner.do(http.MethodDelete, path(i), nil).is(200).get("released").Bool(), "watch %d", i)
	}
}
