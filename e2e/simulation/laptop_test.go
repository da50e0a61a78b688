package simulation

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector"
	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/protocol"
)

// Each account has threads of the same ids.
const (
	deskThread, ownerThread, typedThread, agentThread = sim.MainThread, "thread-owner", "thread-typed", sim.FullAccessThread
	ruledThread, limitedThread                        = "thread-ruled", "thread-limited"
)

// laptop is the real connector, with a simulated T3 and perhaps agents of its own.
type laptop struct {
	*account
	crashes
	// own is nil on one that has only T3. threads has the ids of those that it runs in place of T3's.
	own           *machine
	threads       map[string]string
	clock         *skewedClock
	t3Setup       sim.Config
	options       connector.Options
	state         connector.State
	wakesAt       atomic.Int64
	busy          chan struct{}
	stopT3        func()
	takesNextLate atomic.Bool
	beforeNext    atomic.Pointer[func()]
	losing        atomic.Pointer[func([]byte) bool]

	mu          sync.Mutex
	t3          *sim.Server
	t3Transport http.RoundTripper
	// What follows is the truth that the checker holds the gateway to.
	promptedAt map[string]time.Time
	// answers has the commandIds that T3 was given for each request.
	answers map[string]map[string]bool
	// halts has T3's time when the connector gets an interrupt or a stop, and when T3 gets that or a dismissal that begins it.
	halts map[string][]time.Time
	// t3Time follows the laptop's clock, but as T3's stamps it never goes back.
	t3Time time.Time
	// died has the messages whose turns were running when T3 went down.
	died                   map[string]bool
	restarted, lostJournal bool
}

func (a *account) addLaptop(version int) {
	l := &laptop{
		account:    a,
		threads:    map[string]string{},
		clock:      newClock(),
		busy:       make(chan struct{}),
		promptedAt: map[string]time.Time{},
		answers:    map[string]map[string]bool{},
		died:       map[string]bool{},
	}
	l.halts = map[string][]time.Time{}
	a.laptop, a.internet[a.name+".gateway.test"] = l, roundTripper(l.reachGateway)
	l.t3Setup = sim.Config{BaseDir: filepath.Join(a.dir, a.name+"-t3"), Protocol: version, Clock: l.clock, OnPrompt: l.notePrompt}
	l.options = connector.Options{
		Folder: connector.Folder(
			filepath.Join(a.dir, a.name),
		),
		Clock:       steppingClock{l.clock, l.step},
		Log:         slog.New(steppingLog{a.log(a.name + "'s connector").Handler(), l.step}),
		Version:     "simulation",
		T3Transport: roundTripper(l.reachT3),
		Pair:        func(context.Context) (string, error) { return sim.NewPairing(l.t3Setup.BaseDir) },
	}
	l.options.StandIns.Jobs = l.superviseJob
	l.options.StandIns.Listen = func(string) (net.Listener, error) { return nil, errNetwork } // it works on without its sockets
	require.NoError(a.t, os.Mkdir(string(l.options.Folder), 0o700))
}

func (l *laptop) start() {
	if l.has(ownAgents) {
		l.addMachine()
	}
	l.startT3()
	l.t3.AddThread(ownerThread, l.name+"'s own", "full-access")
	l.t3.AddThread(typedThread, l.name+" types here", "approval-required")
	l.t3.AddThread(ruledThread, l.name+"'s rules answer here", "approval-required")
	l.t3.AddThread(limitedThread, l.name+"'s quota ends here", "full-access")
	l.state.T3Settings = connector.T3Settings{URL: "http://127.0.0.1:3773", BaseDir: l.t3Setup.BaseDir}
	_, err := connector.Reach(l.life, &l.state, l.options)
	require.NoError(l.t, err)
	code := l.owner.must("POST /v1/t3/connect-sessions", object{"label": l.name + "'s laptop"}).Get("code").Str
	require.NoError(l.t, connector.Enrol(l.life, &l.state, "https://"+l.name+".gateway.test", code, "", l.options))
	l.running.Go(l.keepConnectorRunning)
}

func (l *laptop) startT3() {
	server, err := sim.Open(l.t3Setup)
	if err != nil {
		l.t.Error(err)
		return
	}
	started := make(chan struct{})
	l.stopT3 = l.process(func(ctx context.Context) error {
		listener := pipeListener{make(chan net.Conn), ctx}
		l.mu.Lock()
		l.t3, l.t3Transport = server, &http.Transport{DialContext: listener.dial, DisableKeepAlives: true}
		l.mu.Unlock()
		close(started)
		return server.Serve(ctx, listener)
	})
	<-started
	l.sleep(time.Millisecond) // virtual time moves only once it serves
}

// process runs a program that must not end by itself.
func (l *laptop) process(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(l.life)
	ended := make(chan struct{})
	l.running.Go(func() {
		defer close(ended)
		if err := run(ctx); ctx.Err() == nil {
			l.violate(trueEnd, "a program on %s's laptop gave up: %v", l.name, err)
		}
	})
	return func() {
		cancel()
		<-ended
	}
}

func (l *laptop) awake() bool { return time.Now().UnixNano() >= l.wakesAt.Load() && !l.dying.Load() }

// thread returns the id of the one that has the part of a thread of T3's.
func (l *laptop) thread(role string) string { return cmp.Or(l.threads[role], role) }

func (l *laptop) path(rest string) string {
	return "/v1/t3/environments/" + l.state.EnvironmentID + rest
}

// trouble brings a laptop's own faults.
func (l *laptop) trouble() {
	for d := l.dice(l.name + "'s laptop"); l.sleep(d.between(0, 30*time.Second)) && l.stormy.Load(); {
		if d.strikes(laptopSleeps) {
			l.wakesAt.Store(time.Now().Add(d.between(0, 3*time.Minute)).UnixNano())
		}
		if d.strikes(laptopOff) {
			l.clock.lead.Store(int64(d.between(-10*time.Minute, 10*time.Minute)))
		}
		if d.strikes(connectorKilled) {
			l.awaitBusy(d)
			l.killConnector()
		}
		if d.strikes(connectorStopped) {
			l.awaitBusy(d)
			l.stopConnector()
		}
		if d.strikes(diskFills) {
			l.fillDisk(d.between(0, pick(d, 5*time.Second, 90*time.Second)))
		}
		if l.own != nil && d.strikes(powerCut) {
			l.awaitBusy(d)
			l.own.losePower(pick(d, 0, 0, .5, 1))
		}
		if d.strikes(t3Restarts) {
			l.restartT3(d)
		}
	}
}

// awaitBusy waits a while for a host to be told something, since a fault matters most then.
func (l *laptop) awaitBusy(d *dice) {
	select {
	case <-l.busy:
	case <-time.After(d.between(0, 20*time.Second)):
	}
}

func (l *laptop) noteBusy() {
	select {
	case l.busy <- struct{}{}:
	default:
	}
}

func (l *laptop) restartT3(d *dice) {
	l.mu.Lock()
	l.t3, l.restarted = nil, true
	l.mu.Unlock()
	l.stopT3()
	for _, turn := range l.turns() {
		if turn.Status == "running" {
			l.mu.Lock()
			l.died[turn.MessageID] = true
			l.mu.Unlock()
		}
	}
	l.sleep(d.between(0, 20*time.Second))
	l.startT3()
}

// typeIn is a person at the laptop.
func (l *laptop) typeIn(text string) {
	l.mu.Lock()
	t3 := l.t3
	l.mu.Unlock()
	if t3 != nil {
		t3.Type(typedThread, text)
	}
}

func (l *laptop) notePrompt(turn sim.Turn) {
	l.mu.Lock()
	l.promptedAt[turn.MessageID] = cmp.Or(l.promptedAt[turn.MessageID], time.Now())
	l.mu.Unlock()
	l.noteBusy()
	l.receives(turn.Text)
	l.running.Go(func() { l.wakeAgent(turn) })
}

// readT3Time needs the lock.
func (l *laptop) readT3Time() time.Time {
	if now := l.clock.Now().Round(0); now.After(l.t3Time) {
		l.t3Time = now
	}
	return l.t3Time
}

// noteRequest counts a halt from its arrival: once its link to T3 is cut, a connector cannot tell whether T3 had it.
func (l *laptop) noteRequest(request gjson.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if method, thread := request.Get("method").Str, request.Get("threadId").Str; method == protocol.MethodInterrupt || method == protocol.MethodStop {
		l.halts[thread] = append(l.halts[thread], l.readT3Time())
	}
}

func (l *laptop) noteCommand(command gjson.Result) {
	l.noteBusy()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.readT3Time()
	kind, thread := command.Get("type").Str, command.Get("threadId").Str
	if kind == "thread.turn.interrupt" || kind == "thread.session.stop" || strings.Contains(command.Get("commandId").Str, "settle") {
		l.halts[thread] = append(l.halts[thread], now)
	}
	if id := command.Get("messageId").Str; command.Get("dispatchMode.type").Str == "steer_active" && l.promptedAt[id].IsZero() {
		l.promptedAt[id] = time.Now() // whether it joined is read from T3's history
	}
	if id := command.Get("requestId").Str; id != "" {
		if l.answers[id] == nil {
			l.answers[id] = map[string]bool{}
		}
		l.answers[id][command.Get("commandId").Str] = true
	}
}

// turns reads T3's own history.
func (l *laptop) turns() []sim.Turn {
	turns, err := sim.AllTurns(l.t3Setup.BaseDir)
	if err != nil {
		l.t.Error(err)
	}
	return turns
}
