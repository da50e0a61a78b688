package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/shared/platform/socket"
)

// peakMiB is the most memory that a process has held. It is 0 where the system does not say.
func peakMiB(t *testing.T, p *processtest.Process) int {
	if runtime.GOOS != "linux" {
		return 0
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	require.NoError(t, err)
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	return peak >> 10
}

func TestAHugeThreadOnASlowLinkDelaysNoApproval(t *testing.T) {
	m := newMachine(t)
	m.installT3Command()
	m.startT3(2)
	gateway, address := m.startGateway("serve")
	owner := caller{t: t, url: address}.signUp("first")

	// The link is so slow that what is large does not arrive until the test lets it.
	var largestFrame, socketBytes, stuck atomic.Int64
	var slow atomic.Bool
	fast, uplink := make(chan struct{}), newProxy(t, address)
	uplink.setJudge(func(_ bool, frame string) fate {
		largestFrame.Store(max(largestFrame.Load(), int64(len(frame))))
		socketBytes.Add(int64(len(frame)))
		return pass
	})
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > socket.MaxFrameBytes && slow.Load() {
			stuck.Add(1)
			select {
			case <-fast:
			case <-t.Context().Done():
			}
		}
		uplink.ServeHTTP(w, r)
	}))
	t.Cleanup(link.Close)
	connector := m.start("connect", "--server", link.URL, "--code", owner.connectCode(""))
	environmentID := connector.Prints(`as environment (\S+)\n`)
	desk, path := owner.addDevice("agent-controller", environmentID, sim.MainThread), "/v1/t3/environments/"+environmentID+"/threads/"+sim.MainThread
	for _, reply := range []string{"LONG2000", "LONG4000", "LONG4000", "LONG5000", "LONG5000", "LONG5000"} {
		owner.awaitStatus(desk.submit(prompt(reply), patiently), "completed")
	}

	slow.Store(true)
	history := make(chan reply, 1)
	go func() { history <- owner.get(path + "/messages") }()
	until(t, "a page of history is crossing the link", func() bool { return stuck.Load() > 0 })
	before := socketBytes.Load()
	desk.submit(prompt("APPROVE"), patiently)
	approval := owner.awaitInbox(1)[0]
	answer := owner.post(path+"/approvals/"+approval.Get("key").String(), object{"decision": "accept"}).is(202)
	owner.awaitStatus(answer.text("command.id"), "completed")
	assert.Empty(t, history, "the approval overtook the history")
	assert.Less(t, socketBytes.Load()-before, int64(100<<10), "none of the thread's bulk went before it")

	close(fast)
	page := (<-history).is(200)
	assert.EqualValues(t, 5_000_000, gjson.Get(page.body, "messages.0.totalBytes").Int())
	var oldest reply
	for cursor := page.text("nextCursor"); cursor != "" && oldest.get("messages.0.totalBytes").Int() != 2_000_000; cursor = oldest.text("nextCursor") {
		oldest = owner.get(path + "/messages?cursor=" + cursor).is(200)
	}
	assert.LessOrEqual(t, largestFrame.Load(), int64(socket.MaxFrameBytes))
	t.Logf("peak memory: gateway %d MiB, connector %d MiB", peakMiB(t, gateway), peakMiB(t, connector))
	assert.Less(t, peakMiB(t, gateway), 100)
	assert.Less(t, peakMiB(t, connector), 400)
}

func TestPagingThroughRecentTurnsDoesNotReadThemAgain(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.owner.awaitStatus(l.desk.submit(prompt("LONG1000")), "completed")
	before, pages := l.t3Link.dialCount(), 0
	for cursor := ""; pages == 0 || cursor != ""; pages++ {
		cursor = l.owner.get(l.threadPath(sim.MainThread) + "/messages?cursor=" + cursor).is(200).text("nextCursor")
	}
	assert.Greater(t, pages, 10)
	assert.LessOrEqual(t, l.t3Link.dialCount()-before, 2, "one read of the recent turns, and one of the whole")
}
