package rig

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

// Laptop is a simulated T3 and a connector in this process, with a proxy on each side of the connector.
type Laptop struct {
	*World
	ID      string
	T3      *sim.Server
	T3Setup sim.Config
	Options connector.Options
	// Uplink is between the connector and the gateway, and T3Link between the connector and T3.
	Uplink, T3Link        *Proxy
	StopT3, StopConnector func()
	Ended                 chan error
	// Desk is a device that is set to the main thread.
	Desk Caller
}

func (w *World) AddLaptop(version int) *Laptop {
	l := w.EnrolLaptop(version)
	l.StartConnector()
	l.AwaitLive()
	return l
}

// EnrolLaptop starts T3, and leaves the connector paired and enrolled but not running.
func (w *World) EnrolLaptop(version int) *Laptop {
	t := w.T
	l := &Laptop{World: w, Uplink: NewProxy(t, w.URL), T3Link: NewProxy(t, "")}
	l.T3Setup = sim.Config{BaseDir: t.TempDir(), Protocol: version, Clock: w.Clock}
	l.Options = connector.Options{
		Folder: ConnectorFolder(t), T3Transport: HTTPClient.Transport, Clock: w.Clock, Log: w.Log("connector"), Version: "test",
		Pair: func(context.Context) (string, error) { return sim.NewPairing(l.T3Setup.BaseDir) },
	}
	l.StartT3()
	state := connector.State{T3Settings: connector.T3Settings{URL: l.T3Link.URL, BaseDir: l.T3Setup.BaseDir}}
	_, err := connector.Reach(t.Context(), &state, l.Options)
	require.NoError(t, err)
	require.NoError(t, connector.Enrol(t.Context(), &state, l.Uplink.URL, w.Owner.ConnectCode(""), "", l.Options))
	l.ID = state.EnvironmentID
	l.Desk = w.Owner.AddDevice("agent-controller", state.EnvironmentID, sim.MainThread)
	return l
}

// ConnectorFolder keeps a connector in virtual time from opening its agents' socket, which is real. It works on without it.
func ConnectorFolder(t *testing.T) connector.Folder {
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

func (l *Laptop) StartT3() {
	server, err := sim.Open(l.T3Setup)
	require.NoError(l.T, err)
	listener := Listen(l.T)
	stop := Background(l.T, func(ctx context.Context) { assert.NoError(l.T, server.Serve(ctx, listener)) })
	l.T3Link.SetTarget("http://" + listener.Addr().String())
	l.T3 = server
	l.StopT3 = func() {
		l.T3Link.SetTarget("")
		stop()
	}
}

func (l *Laptop) StartConnector() {
	ended := make(chan error, 1)
	options := l.Options
	l.Ended = ended
	l.StopConnector = Background(l.T, func(ctx context.Context) { ended <- connector.Run(ctx, options) })
}

func (l *Laptop) Live() bool { return l.Owner.Environment(l.ID).Get("freshness").String() == "live" }

func (l *Laptop) AwaitLive() { Until(l.T, "the laptop is live", l.Live) }

// SwitchOff stops the connector, and waits until the gateway has noticed.
func (l *Laptop) SwitchOff() {
	l.StopConnector()
	Until(l.T, "the laptop is offline", func() bool { return !l.Live() })
}

func (l *Laptop) Turns(threadID string) []sim.Turn {
	return ReadTurns(l.T, l.T3Setup.BaseDir, threadID)
}

// Prompts is what the main thread's agent has been asked, in order.
func (l *Laptop) Prompts() []string { return PromptsOf(l.Turns(sim.MainThread)) }

func ReadTurns(t *testing.T, baseDir, threadID string) []sim.Turn {
	Settle(t)
	turns, err := sim.Turns(baseDir, threadID)
	require.NoError(t, err)
	return turns
}

func PromptsOf(turns []sim.Turn) (texts []string) {
	for _, turn := range turns {
		texts = append(texts, turn.Text)
	}
	return texts
}

// AwaitCard returns the device's poll once it shows a card in this list.
func (l *Laptop) AwaitCard(list string) (poll Reply) {
	Until(l.T, "a card is in "+list, func() bool {
		poll = l.Desk.Get("/v1/device/approvals").Is(200)
		return poll.Get(list + ".0").Exists()
	})
	return poll
}

func (l *Laptop) NothingWaits() bool {
	return l.Desk.Get("/v1/device/approvals").Is(200).Get("waiting").Int() == 0
}

func (l *Laptop) PassTimeUntilStatus(id, want string) Reply {
	l.T.Helper()
	l.PassTimeUntil("the command is "+want, func() bool {
		status := l.Owner.Status(id)
		return status == want || (status != "queued" && status != "dispatched")
	})
	return l.Owner.AwaitStatus(id, want)
}
