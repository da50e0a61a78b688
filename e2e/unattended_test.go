package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/processtest"
	"agentcontroller/e2e/rig"
)

// enrol starts a gateway and T3, and enrols the machine without leaving a connector running.
func (m *machine) enrol(flags ...string) (owner rig.Caller, t3 *processtest.Process) {
	owner = m.startOwnGateway()
	t3, pairing := m.startT3(2)
	m.start(append([]string{"connect", "--once", "--server", owner.URL, "--code", owner.ConnectCode(""), "--t3-pairing-token", pairing}, flags...)...).Exits(0)
	return owner, t3
}

func (m *machine) startOwnGateway() rig.Caller {
	_, address := m.startGateway("serve")
	return rig.Caller{T: m.t, URL: address}.Bearer(m.operatorToken())
}

// installScript puts a stand-in on the machine's PATH.
func (m *machine) installScript(name, script string) {
	// Another process writes it: a file that this one had open for writing could not be run yet.
	write := exec.Command("sh", "-c", `cat > "$0" && chmod +x "$0"`, filepath.Join(m.home, name))
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	require.NoError(m.t, write.Run())
}

func (m *machine) fileText(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.home, name))
	return string(data)
}

func TestTheServiceRunsFromAPinnedCopy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this drives a stand-in for systemctl")
	}
	m := newMachine(t)
	stateDir := filepath.Join(m.home, `it's 100% "$HOME" & more`)
	owner, _ := m.enrol("--state-dir", stateDir)
	agentctl := func(args ...string) *processtest.Process { return m.start(append(args, "--state-dir", stateDir)...) }
	unit := filepath.Join(m.home, ".config", "systemd", "user", "agent-controller-connector.service")
	agentctl("start").Exits(1).Prints("--install-service")

	m.installScript("systemctl", `echo "no bus here" >&2; exit 1`)
	agentctl("connect", "--install-service").Exits(1).Prints("no bus here")
	assert.NoFileExists(t, unit)

	m.installScript("systemctl", `echo "$2" >> "$HOME/calls"`)
	agentctl("connect", "--install-service").Exits(0)
	agentctl("restart").Exits(0)
	agentctl("stop").Exits(0)
	agentctl("start").Exits(0)
	assert.Equal(t, "daemon-reload enable start stop start stop start", strings.Join(strings.Fields(m.fileText("calls")), " "))
	assert.FileExists(t, unit)
	agentctl("status").Exits(1).Prints("agentctl logs")

	// The system gives a service none of the shell's settings, such as where T3 is.
	system := &machine{t: t, binary: filepath.Join(stateDir, "service", "agentctl"), environ: []string{"HOME=" + m.home}}
	service := system.start("connect", "--service", "--state-dir", stateDir)
	rig.Until(t, "the service is healthy", func() bool {
		return owner.OnlyConnector("lastT3Health") == "ready" && owner.OnlyConnector("status") == "online"
	})
	rig.Until(t, "the log says so", func() bool { return strings.Contains(agentctl("logs").Exits(0).All(), "Connected to T3 Code") })
	owner.Do("DELETE", "/v1/connectors/"+owner.OnlyConnector("id"), nil).Is(200)
	service.Exits(0) // or the system would start it again for ever
	last := agentctl("logs", "--lines", "1").Exits(0).All()
	assert.Contains(t, last, "revoked")
	assert.Equal(t, 1, strings.Count(last, "\n"))
	agentctl("logs", "--lines", "1001").Exits(2)

	agentctl("disconnect", "--yes").Exits(0).Prints("The service is removed")
	assert.True(t, strings.HasSuffix(m.fileText("calls"), "stop\ndisable\n"))
	assert.NoFileExists(t, unit)
	left, err := os.ReadDir(stateDir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func (m *machine) t3PID() int {
	state, _ := os.ReadFile(filepath.Join(m.t3Home, "userdata", "server-runtime.json"))
	return int(gjson.GetBytes(state, "pid").Int())
}

func TestOnlyAT3ThatWeStartedIsStopped(t *testing.T) {
	m := newMachine(t)
	owner := m.startOwnGateway()
	enrol := []string{"connect", "--server", owner.URL, "--code", owner.ConnectCode(""), "--start-t3"}
	m.start(enrol...).Exits(1).Prints("--t3-bin")
	m.start(append(enrol, "--t3-url", strings.Replace(owner.URL, "http:", "https:", 1))...).Exits(2).Prints("only at http://127.0.0.1")
	m.installScript("t3", "exit 3")
	m.start(enrol...).Exits(1).Prints("exit status 3.*serve --host 127.0.0.1")
	m.installScript("t3", "exec /bin/sleep 60")
	m.start(append(enrol, "--t3-start-timeout-ms", "1")...).Exits(1).Prints("did not answer within 1ms")

	m.installT3Command()
	running := m.start(enrol...)
	t.Cleanup(func() {
		_ = running.Cmd.Process.Signal(syscall.SIGTERM) // a kill would leave its T3 behind
		<-running.Exited
	})
	running.Prints("Connected to T3 Code")
	first := m.t3PID()
	require.Positive(t, first)
	crashing, err := os.FindProcess(first)
	require.NoError(t, err)
	require.NoError(t, crashing.Kill())
	running.Prints(`(?s)Connected to T3 Code.*Started T3 Code.*Connected to T3 Code`)
	assert.NotEqual(t, first, m.t3PID())
	running.Interrupt()
	assert.Zero(t, m.t3PID(), "the T3 that we started has had a clean end")

	theirs, _ := m.startT3(2)
	again := m.start("connect")
	again.Prints("Connected to T3 Code")
	again.Interrupt()
	assert.Equal(t, theirs.Cmd.Process.Pid, m.t3PID())

	theirs.Interrupt()
	declined := m.start("connect", "--no-start-t3")
	declined.Prints("Start it on the machine")
	declined.Interrupt()
	assert.False(t, gjson.Get(m.fileText("connector.json"), "t3Start").Bool())
}

func TestTheMachineIsKeptAwakeOnlyWhileATurnRuns(t *testing.T) {
	m := newMachine(t)
	for _, inhibitor := range []string{"systemd-inhibit", "caffeinate"} {
		m.installScript(inhibitor, `while [ "${1#-}" != "$1" ]; do shift; done; printf + >> "$HOME/holds"; "$@"; printf - >> "$HOME/holds"`)
	}
	owner, t3 := m.enrol("--keep-awake")
	environmentID := owner.OnlyConnector("environmentId")
	connect := func() *processtest.Process {
		running := m.start("connect")
		running.Prints(`(?s)Connected to.*Connected to`)
		return running
	}
	awaitHolds := func(want string) {
		rig.Until(t, "the holds are "+strconv.Quote(want), func() bool { return m.fileText("holds") == want })
	}
	running := connect()
	desk, other := owner.AddDevice("agent-controller", environmentID, sim.MainThread), owner.AddDevice("agent-controller", environmentID, sim.FullAccessThread)
	assert.Empty(t, m.fileText("holds"))

	slow := desk.Submit(rig.Prompt("SLOW"))
	awaitHolds("+")
	owner.AwaitStatus(other.Submit(rig.Prompt("quick")), "completed")
	assert.Equal(t, "+", m.fileText("holds"), "another thread's end releases nothing")
	desk.Submit(rig.SessionControl("interrupt"))
	owner.AwaitStatus(slow, "cancelled")
	awaitHolds("+-")

	desk.Submit(rig.Prompt("SLOW"))
	awaitHolds("+-+")
	running.Kill()
	awaitHolds("+-+-")
	connect()
	awaitHolds("+-+-+")
	t3.Kill()
	awaitHolds("+-+-+-")
}

func TestWithNoKeychainTheSecretStaysInTheFile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can the keychain be pointed elsewhere")
	}
	m := newMachine(t)
	m.environ = append(m.environ, fmt.Sprintf("DBUS_SESSION_BUS_ADDRESS=unix:path=%s/no-bus", m.home))
	owner, _ := m.enrol("--keychain")
	m.start("doctor").Exits(0).Prints(`ok +credential_storage +.*connector.json, because no keychain took it`)

	// The same folder, as it is when its keychain is locked or lost.
	state := m.fileText("connector.json")
	lose := func() {
		lost := strings.Replace(state, `"secret": "`+gjson.Get(state, "secret").String(), `"secretKeychainEntry": "lost`, 1)
		require.NoError(t, os.WriteFile(filepath.Join(m.home, "connector.json"), []byte(lost), 0o600))
	}
	lose()
	m.start("doctor").Exits(1).Prints(`FAIL +credential_storage`)
	m.start("connect").Exits(1).Prints("Unlock it")
	m.start("disconnect", "--yes").Exits(1).Prints("nothing was deleted")
	m.start("connect", "--once", "--code", owner.ConnectCode(""), "--replace").Exits(0)
	m.start("doctor").Exits(0)

	lose()
	m.start("disconnect", "--yes", "--force-local").Exits(1).Prints("Delete the entry lost")
	assert.NoFileExists(t, filepath.Join(m.home, "connector.json"))
}
