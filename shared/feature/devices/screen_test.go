package devices_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

const family = "👩‍👩‍👧"

var deviceReads = []string{"threads", "projects", "thread-output", "approvals", "state"}

// whole reports whether text has only whole families: no member of one is left alone.
func whole(text string) bool {
	return !strings.ContainsAny(strings.ReplaceAll(text, family, ""), family)
}

func TestFiveHundredThreadsAndFiftyApprovalsFitADevice(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		threads, blocked := 500, 50
		if platformtest.OnAWS() {
			threads, blocked = 40, 30 // moto copies the whole table for each transaction
		}
		l := rig.NewWorld(t).EnrolLaptop(2)
		text := strings.Repeat("修复"+family, 40)
		l.T3.Type(sim.MainThread, "ECHO"+strings.Repeat(text, 20))
		rig.Until(t, "the turn has ended", func() bool { return l.Turns(sim.MainThread)[0].Status == "completed" })
		// A request counts as activity, so each must be raised before the next thread is added.
		block := func(threadID, command string) {
			l.T3.Type(threadID, "APPROVE: "+command)
			rig.Until(t, "it has asked", func() bool {
				turns := l.Turns(threadID)
				return turns[len(turns)-1].Request.Status == "pending"
			})
		}
		block(sim.MainThread, "mine")
		for i := range threads {
			l.T3.AddThread(fmt.Sprint("thread-", i), text, "approval-required")
			if i < blocked {
				block(fmt.Sprint("thread-", i), text)
			}
		}
		l.StartConnector()
		// On a starved moto some frames time out, and are sent again only as time passes.
		l.PassTimeUntil("the gateway has it all", func() bool {
			return l.Live() && l.Owner.Get("/v1/inbox").Get("items.#").Int() == int64(blocked+1)
		})
		l.Owner.AwaitInbox(blocked + 1)
		rig.Until(t, "the most recent is first", func() bool {
			picker := l.Desk.Get("/v1/device/threads")
			return picker.Text("threads.0.id") == fmt.Sprint("thread-", threads-1) && picker.Text("threads.#(selected==true).status") == "solving"
		})

		for _, read := range append(deviceReads, "display", "config") {
			body := l.Desk.Get("/v1/device/" + read).Is(200).Body
			assert.Less(t, len(body), 8192, read)
			assert.True(t, whole(body), read)
		}
		picker := l.Desk.Get("/v1/device/threads")
		assert.True(t, picker.Get("truncated").Bool())
		assert.Contains(t, picker.Texts("threads.#.id")[:12], sim.MainThread, "firmware keeps twelve")
		assert.Equal(t, "mine", l.Desk.Get("/v1/device/approvals").Text("providerApprovals.0.detail"))
		last := l.Desk.Get("/v1/device/thread-output?page=99")
		assert.EqualValues(t, 11, last.Get("response.page").Int())
		assert.True(t, last.Get("response.truncated").Bool() && whole(last.Body))
	})
}

func TestDeviceReadsAnswerWhileTheLaptopSleeps(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("ECHO the reply")), "completed")
		rig.Until(t, "the reply is shown", func() bool { return l.Desk.Get("/v1/device/thread-output").Text("response.state") == "complete" })
		check := func(stale bool) {
			for _, read := range deviceReads {
				got := l.Desk.Get("/v1/device/" + read).Is(200)
				assert.Equal(t, stale, got.Get("stale").Bool(), read)
				assert.NotEmpty(t, got.Text("observedAt"), read)
			}
			assert.Equal(t, []string{"ECHO the reply"}, l.Desk.Get("/v1/device/thread-output").Texts("response.lines"))
			assert.Len(t, l.Desk.Get("/v1/device/threads").Texts("threads.#.id"), 2)
		}
		check(false)
		l.Uplink.Silence()
		l.Uplink.SetTarget("")
		l.Clock.Advance(time.Hour)
		check(true)

		assert.Equal(t, "waiting", l.Desk.Get("/v1/device/thread-output?after="+l.Clock.Now().UTC().Format(time.RFC3339)).Text("response.state"))
		l.Desk.Get("/v1/device/thread-output?page=-1").Fails(400, "invalid_request")
		l.Desk.Post("/v1/device/config/thread", object{"threadId": sim.FullAccessThread}).Is(200)
		assert.Equal(t, "empty", l.Desk.Get("/v1/device/thread-output").Text("response.state"))
	})
}

func TestTheDisplayCountsAGrowingHistory(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		status := func(count int) {
			for range count {
				l.Desk.Submit(object{"type": "status"})
			}
		}
		stored := 110 // enough for the count to be stored
		if platformtest.OnAWS() {
			stored = 3
		}
		status(stored)
		l.Clock.Advance(61 * time.Second)
		l.Owner.Get("/v1/display").Is(200)
		status(2)

		display := l.Desk.Get("/v1/device/display").Is(200)
		assert.Equal(t, []string{"Desk", "ready", "1 env / 1 devices", "completed: status"},
			[]string{display.Text("display.title"), display.Text("display.state"), display.Text("display.line1"), display.Text("display.line2")})
		assert.EqualValues(t, stored+2, display.Get("display.counts.commands").Int())
		assert.Len(t, l.Owner.Get("/v1/audit?limit=1000").Texts("events"), int(display.Get("display.counts.audit").Int()))
		assert.EqualValues(t, 1, display.Get("display.counts.onlineDevices").Int())
		assert.Equal(t, "setup", l.Nobody.SignUp("second").Do(http.MethodGet, "/v1/display", nil).Text("display.state"))
	})
}
