package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/platform/platformtest"
)

const family = "👩‍👩‍👧"

var deviceReads = []string{"threads", "projects", "thread-output", "approvals", "state"}

// whole reports whether text has only whole families: no member of one is left alone.
func whole(text string) bool {
	return !strings.ContainsAny(strings.ReplaceAll(text, family, ""), family)
}

func TestFiveHundredThreadsAndFiftyApprovalsFitADevice(t *testing.T) {
	threads, blocked := 500, 50
	if platformtest.OnAWS() {
		threads, blocked = 40, 30 // moto copies the whole table for each transaction
	}
	l := newWorld(t).enrolLaptop(2)
	text := strings.Repeat("修复"+family, 40)
	l.t3.Type(sim.MainThread, "ECHO"+strings.Repeat(text, 20))
	until(t, "the turn has ended", func() bool { return l.turns(sim.MainThread)[0].Status == "completed" })
	// A request counts as activity, so each must be raised before the next thread is added.
	block := func(threadID, command string) {
		l.t3.Type(threadID, "APPROVE: "+command)
		until(t, "it has asked", func() bool {
			turns := l.turns(threadID)
			return turns[len(turns)-1].Request.Status == "pending"
		})
	}
	block(sim.MainThread, "mine")
	for i := range threads {
		l.t3.AddThread(fmt.Sprint("thread-", i), text, "approval-required")
		if i < blocked {
			block(fmt.Sprint("thread-", i), text)
		}
	}
	l.startConnector()
	l.awaitLive()
	l.owner.awaitInbox(blocked + 1)
	until(t, "the most recent is first", func() bool {
		picker := l.desk.get("/v1/device/threads")
		return picker.text("threads.0.id") == fmt.Sprint("thread-", threads-1) && picker.text("threads.#(selected==true).status") == "solving"
	})

	for _, read := range append(deviceReads, "display", "config") {
		body := l.desk.get("/v1/device/" + read).is(200).body
		assert.Less(t, len(body), 8192, read)
		assert.True(t, whole(body), read)
	}
	picker := l.desk.get("/v1/device/threads")
	assert.True(t, picker.get("truncated").Bool())
	assert.Contains(t, picker.texts("threads.#.id")[:12], sim.MainThread, "firmware keeps twelve")
	assert.Equal(t, "mine", l.desk.get("/v1/device/approvals").text("providerApprovals.0.detail"))
	last := l.desk.get("/v1/device/thread-output?page=99")
	assert.EqualValues(t, 11, last.get("response.page").Int())
	assert.True(t, last.get("response.truncated").Bool() && whole(last.body))
}

func TestDeviceReadsAnswerWhileTheLaptopSleeps(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.owner.awaitStatus(l.desk.submit(prompt("ECHO the reply")), "completed")
	until(t, "the reply is shown", func() bool { return l.desk.get("/v1/device/thread-output").text("response.state") == "complete" })
	check := func(stale bool) {
		for _, read := range deviceReads {
			got := l.desk.get("/v1/device/" + read).is(200)
			assert.Equal(t, stale, got.get("stale").Bool(), read)
			assert.NotEmpty(t, got.text("observedAt"), read)
		}
		assert.Equal(t, []string{"ECHO the reply"}, l.desk.get("/v1/device/thread-output").texts("response.lines"))
		assert.Len(t, l.desk.get("/v1/device/threads").texts("threads.#.id"), 2)
	}
	check(false)
	l.uplink.silence()
	l.uplink.setTarget("")
	l.clock.Advance(time.Hour)
	check(true)

	assert.Equal(t, "waiting", l.desk.get("/v1/device/thread-output?after="+l.clock.Now().UTC().Format(time.RFC3339)).text("response.state"))
	l.desk.get("/v1/device/thread-output?page=-1").fails(400, "invalid_request")
	l.desk.post("/v1/device/config/thread", object{"threadId": sim.FullAccessThread}).is(200)
	assert.Equal(t, "empty", l.desk.get("/v1/device/thread-output").text("response.state"))
}

func TestTheDisplayCountsAGrowingHistory(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	status := func(count int) {
		for range count {
			l.desk.submit(object{"type": "status"})
		}
	}
	stored := 110 // enough for the count to be stored
	if platformtest.OnAWS() {
		stored = 3
	}
	status(stored)
	l.clock.Advance(61 * time.Second)
	l.owner.get("/v1/display").is(200)
	status(2)

	display := l.desk.get("/v1/device/display").is(200)
	assert.Equal(t, []string{"Desk", "ready", "1 env / 1 devices", "completed: status"},
		[]string{display.text("display.title"), display.text("display.state"), display.text("display.line1"), display.text("display.line2")})
	assert.EqualValues(t, stored+2, display.get("display.counts.commands").Int())
	assert.Len(t, l.owner.get("/v1/audit?limit=1000").texts("events"), int(display.get("display.counts.audit").Int()))
	assert.EqualValues(t, 1, display.get("display.counts.onlineDevices").Int())
	assert.Equal(t, "setup", l.nobody.signUp("second").do(http.MethodGet, "/v1/display", nil).text("display.state"))
}
