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
	"agentcontroller/e2e/rig"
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
	owner := rig.Caller{T: t, URL: address}.SignUp("first")

	// The link is so slow that what is large does not arrive until the test lets it.
	var largestFrame, socketBytes, stuck atomic.Int64
	var slow atomic.Bool
	fast, uplink := make(chan struct{}), rig.NewProxy(t, address)
	uplink.SetJudge(func(_ bool, frame string) rig.Fate {
		largestFrame.Store(max(largestFrame.Load(), int64(len(frame))))
		socketBytes.Add(int64(len(frame)))
		return rig.Pass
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
	connector := m.start("connect", "--server", link.URL, "--code", owner.ConnectCode(""))
	environmentID := connector.Prints(`as environment (\S+)\n`)
	desk, path := owner.AddDevice("agent-controller", environmentID, sim.MainThread), "/v1/t3/environments/"+environmentID+"/threads/"+sim.MainThread
	for _, reply := range []string{"LONG2000", "LONG4000", "LONG4000", "LONG5000", "LONG5000", "LONG5000"} {
		owner.AwaitStatus(desk.Submit(rig.Prompt(reply), rig.Patiently), "completed")
	}

	slow.Store(true)
	history := make(chan rig.Reply, 1)
	go func() { history <- owner.Get(path + "/messages") }()
	rig.Until(t, "a page of history is crossing the link", func() bool { return stuck.Load() > 0 })
	before := socketBytes.Load()
	desk.Submit(rig.Prompt("APPROVE"), rig.Patiently)
	approval := owner.AwaitInbox(1)[0]
	answer := owner.Post(path+"/approvals/"+approval.Get("key").String(), object{"decision": "accept"}).Is(202)
	owner.AwaitStatus(answer.Text("command.id"), "completed")
	assert.Empty(t, history, "the approval overtook the history")
	assert.Less(t, socketBytes.Load()-before, int64(100<<10), "none of the thread's bulk went before it")

	close(fast)
	page := (<-history).Is(200)
	assert.EqualValues(t, 5_000_000, gjson.Get(page.Body, "messages.0.totalBytes").Int())
	var oldest rig.Reply
	for cursor := page.Text("nextCursor"); cursor != "" && oldest.Get("messages.0.totalBytes").Int() != 2_000_000; cursor = oldest.Text("nextCursor") {
		oldest = owner.Get(path + "/messages?cursor=" + cursor).Is(200)
	}
	assert.LessOrEqual(t, largestFrame.Load(), int64(socket.MaxFrameBytes))
	t.Logf("peak memory: gateway %d MiB, connector %d MiB", peakMiB(t, gateway), peakMiB(t, connector))
	assert.Less(t, peakMiB(t, gateway), 100)
	assert.Less(t, peakMiB(t, connector), 400)
}

func TestPagingThroughRecentTurnsDoesNotReadThemAgain(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("LONG1000")), "completed")
		before, pages := l.T3Link.DialCount(), 0
		for cursor := ""; pages == 0 || cursor != ""; pages++ {
			cursor = l.Owner.Get(l.ThreadPath(sim.MainThread) + "/messages?cursor=" + cursor).Is(200).Text("nextCursor")
		}
		assert.Greater(t, pages, 10)
		assert.LessOrEqual(t, l.T3Link.DialCount()-before, 2, "one read of the recent turns, and one of the whole")
	})
}
