package e2e

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector"
	"agentcontroller/connector/agents"
	"agentcontroller/connector/host/t3/sim"
)

// laptop is a simulated T3 and a connector in this process, with a proxy on each side of the connector.
type laptop struct {
	*world
	id      string
	t3      *sim.Server
	t3Setup sim.Config
	options connector.Options
	// uplink is between the connector and the gateway, and t3Link between the connector and T3.
	uplink, t3Link        *proxy
	stopT3, stopConnector func()
	ended                 chan error
	// desk is a device that is set to the main thread.
	desk caller
}

func (w *world) addLaptop(version int) *laptop {
	l := w.enrolLaptop(version)
	l.startConnector()
	l.awaitLive()
	return l
}

// enrolLaptop starts T3, and leaves the connector paired and enrolled but not running.
func (w *world) enrolLaptop(version int) *laptop {
	t := w.t
	l := &laptop{world: w, uplink: newProxy(t, w.url), t3Link: newProxy(t, "")}
	l.t3Setup = sim.Config{BaseDir: t.TempDir(), Protocol: version, Clock: w.clock}
	l.options = connector.Options{
		Folder: connectorFolder(t), T3Transport: httpClient.Transport, Clock: w.clock, Log: w.log("connector"), Version: "test",
		Pair: func(context.Context) (string, error) { return sim.NewPairing(l.t3Setup.BaseDir) },
	}
	l.startT3()
	state := connector.State{T3Settings: connector.T3Settings{URL: l.t3Link.url, BaseDir: l.t3Setup.BaseDir}}
	_, err := connector.Reach(t.Context(), &state, l.options)
	require.NoError(t, err)
	require.NoError(t, connector.Enrol(t.Context(), &state, l.uplink.url, w.owner.connectCode(""), "", l.options))
	l.id, l.desk = state.EnvironmentID, w.owner.addDevice("agent-controller", state.EnvironmentID, sim.MainThread)
	return l
}

// connectorFolder keeps a connector in virtual time from opening its agents' socket, which is real. It works on without it.
func connectorFolder(t *testing.T) connector.Folder {
	if !inVirtualTime(t) {
		return connector.Folder(t.TempDir())
	}
	folder, err := os.MkdirTemp("", "laptop") // with t.TempDir's long name, the socket would go elsewhere
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	inTheWay := filepath.Join(folder, agents.SocketName)
	require.Less(t, len(inTheWay), 100, "set TMPDIR to a shorter path")
	require.NoError(t, os.MkdirAll(filepath.Join(inTheWay, "full"), 0o700))
	return connector.Folder(folder)
}

func (l *laptop) startT3() {
	server, err := sim.Open(l.t3Setup)
	require.NoError(l.t, err)
	listener := listen(l.t)
	stop := background(l.t, func(ctx context.Context) { assert.NoError(l.t, server.Serve(ctx, listener)) })
	l.t3Link.setTarget("http://" + listener.Addr().String())
	l.t3, l.stopT3 = server, func() {
		l.t3Link.setTarget("")
		stop()
	}
}

func (l *laptop) startConnector() {
	ended, options := make(chan error, 1), l.options
	l.ended, l.stopConnector = ended, background(l.t, func(ctx context.Context) { ended <- connector.Run(ctx, options) })
}

func (l *laptop) live() bool { return l.owner.environment(l.id).Get("freshness").String() == "live" }

func (l *laptop) awaitLive() { until(l.t, "the laptop is live", l.live) }

// switchOff stops the connector, and waits until the gateway has noticed.
func (l *laptop) switchOff() {
	l.stopConnector()
	until(l.t, "the laptop is offline", func() bool { return !l.live() })
}

func (l *laptop) turns(threadID string) []sim.Turn {
	return readTurns(l.t, l.t3Setup.BaseDir, threadID)
}

// prompts is what the main thread's agent has been asked, in order.
func (l *laptop) prompts() []string { return promptsOf(l.turns(sim.MainThread)) }

func readTurns(t *testing.T, baseDir, threadID string) []sim.Turn {
	settle(t)
	turns, err := sim.Turns(baseDir, threadID)
	require.NoError(t, err)
	return turns
}

func promptsOf(turns []sim.Turn) (texts []string) {
	for _, turn := range turns {
		texts = append(texts, turn.Text)
	}
	return texts
}

// awaitCard returns the device's poll once it shows a card in this list.
func (l *laptop) awaitCard(list string) (poll reply) {
	until(l.t, "a card is in "+list, func() bool {
		poll = l.desk.get("/v1/device/approvals").is(200)
		return poll.get(list + ".0").Exists()
	})
	return poll
}

func (l *laptop) nothingWaits() bool {
	return l.desk.get("/v1/device/approvals").is(200).get("waiting").Int() == 0
}

func (l *laptop) passTimeUntilStatus(id, want string) reply {
	l.t.Helper()
	l.passTimeUntil("the command is "+want, func() bool {
		status := l.owner.status(id)
		return status == want || (status != "queued" && status != "dispatched")
	})
	return l.owner.awaitStatus(id, want)
}
