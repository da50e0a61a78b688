//go:build linux

package agents

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/protocol"
)

// What the laptop decides, and how its hosts share it.

// withOneAgent is for a test that no driver has a part in.
func withOneAgent(t *testing.T) *laptop {
	return newLaptop(t, standIn)
}

func (l *laptop) awaitProjects(titles ...string) {
	l.t.Helper()
	until(l.t, fmt.Sprint("the projects are ", titles), func() bool {
		var shown []string
		for _, title := range l.snapshot().Get("projects.#.title").Array() {
			shown = append(shown, title.Str)
		}
		slices.Sort(shown)
		return slices.Equal(shown, titles)
	})
}

func TestOnlySharedFoldersReachTheGateway(t *testing.T) {
	l := withOneAgent(t)
	secret, code := filepath.Join(l.home, "merger-plans"), filepath.Join(l.home, "code")
	for _, folder := range []string{secret, filepath.Join(code, "api"), filepath.Join(code, "site")} {
		l.makeRepository(folder)
	}
	l.connect()
	host, _ := os.Hostname()
	assert.Equal(t, host, l.get("/v1/t3/environments").Get("environments.0.label").Str)
	th, asking := l.launch("@@run touch a.txt")
	l.card()

	l.start("project", "add", code).Exits(0)
	l.awaitProjects("api", filepath.Base(l.project), "site")
	assert.Equal(t, fmt.Sprintf("%s/api\n%[1]s/site\n%s\n", code, l.project), l.start("project", "list").Exits(0).Stdout.String())
	l.start("project", "add", code, "missing").Exits(1).Prints("cannot share missing")
	status, _ := l.try(http.MethodPost, l.path("/threads"), with(object{"projectId": "project_" + protocol.Key(secret)}))
	assert.Equal(t, http.StatusNotFound, status)

	l.start("project", "remove", l.project).Exits(0)
	l.awaitProjects("api", "site")
	asking.reaches("cancelled")
	l.awaitNoCard()
	l.awaitNoAgent()
	assert.Empty(t, l.snapshot().Get("threads").Array())
	status, _ = l.try(http.MethodGet, th.route("/messages"), nil)
	assert.Equal(t, http.StatusNotFound, status)
	assert.Equal(t, "thread_not_found", th.send("@@say refused").reaches("failed").Get("code").Str)

	l.start("project", "add", l.project).Exits(0)
	th.shows("id", th.threadID)
	assert.Contains(t, th.send("@@recall").reply(), "run touch a.txt")

	if platformtest.OnAWS() {
		return // its records are in no folder
	}
	searched := 0
	require.NoError(t, filepath.WalkDir(l.dataDir(), func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); err == nil && bytes.Contains(data, []byte("/code/site")) {
			searched++
			assert.NotContains(t, string(data), "merger-plans", entry.Name())
		}
		return err
	}))
	assert.Positive(t, searched, "the search can find a folder's name")
}

func TestWhatIsUnsharedWhileTheConnectorIsOffLeavesTheGateway(t *testing.T) {
	l := withOneAgent(t)
	l.connect()
	l.begin()
	l.killConnector()
	l.start("project", "remove", l.project).Exits(0)
	l.connector = l.start("connect")
	l.awaitProjects()
	until(t, "its threads have gone", func() bool { return len(l.snapshot().Get("threads").Array()) == 0 })
}

func TestOneFolderIsOneProjectBesideT3(t *testing.T) {
	l := withOneAgent(t)
	l.serve()
	t3, pairingToken := l.startT3()
	l.connector = l.start(append(l.enrolment(), "--t3-pairing-token", pairingToken)...)
	l.awaitLive()
	before := l.snapshot()
	assert.False(t, l.harness(l.instanceID).Exists(), "a connector shares nothing until it is told to")

	folder := before.Get("projects.0.workspaceRoot").Str
	l.start("project", "add", folder).Exits(0)
	until(t, "the project has both hosts", func() bool { return l.snapshot().Get("projects.0.hosts").Raw == `["local","t3"]` })
	until(t, "the agent is listed", func() bool { return l.harness(l.instanceID).Get("available").Bool() })
	assert.Equal(t, before.Get("projects.#.id").Raw, l.snapshot().Get("projects.#.id").Raw)
	ours := l.begin()
	ours.shows("projectId", l.projectID)
	theirs := thread{l, sim.MainThread}
	assert.Contains(t, theirs.send("ECHO through T3").reply(), "through T3")

	// A connector that has not heard from T3 keeps its threads, and runs its own.
	l.killConnector()
	t3.Kill()
	l.startConnector()
	assert.Equal(t, "without T3", ours.send("@@say without T3").reply())
	assert.Len(t, l.snapshot().Get("threads").Array(), len(before.Get("threads").Array())+1)
	assert.Equal(t, before.Get("projects.#.id").Raw, l.snapshot().Get("projects.#.id").Raw)
	l.start("status").Exits(1).Prints("T3 Code is not running")

	l.killConnector()
	l.connector = l.start("connect", "--no-t3")
	l.awaitLive()
	until(t, "only ours is left", func() bool { return len(l.snapshot().Get("threads").Array()) == 1 })
	l.start("status").Exits(0)
}

func TestControllersAndSchedulesWorkOnALocalThread(t *testing.T) {
	l := withOneAgent(t)
	l.connect()
	th := l.begin()
	made := l.post("/v1/devices", object{"label": "Desk", "profile": "agent-controller"})
	l.do(http.MethodPut, "/v1/devices/"+made.Get("device.id").Str+"/config", object{"environmentId": l.id, "threadId": th.threadID, "projectId": l.projectID})
	desk := *l
	desk.headers = map[string]string{"x-device-id": made.Get("device.id").Str, "x-device-secret": made.Get("secret").Str}

	running := l.accepted(desk.post("/v1/device/intents", with(object{"intent": object{"type": "agent_prompt", "text": "@@run touch desk.txt"}})))
	card := l.card()
	assert.Contains(t, desk.get("/v1/device/approvals").Raw, "touch desk.txt")
	desk.post("/v1/device/provider-approvals/"+card.Get("id").Str, with(object{"decision": "accept"}))
	running.reply()
	assert.FileExists(t, l.inProject("desk.txt"))
	l.accepted(desk.post("/v1/device/threads", with(object{"title": "From the desk"}))).reaches("completed")

	schedule := l.post(
		"/v1/schedules",
		with(object{"label": "Nightly", "environmentId": l.id, "projectId": l.projectID, "prompt": "@@say scheduled", "cron": "0 3 * * *", "timeZone": "UTC"}),
	)
	l.post("/v1/schedules/"+schedule.Get("schedule.id").Str+"/run", with(object{"confirmed": true}))
	thread{l, schedule.Get("schedule.threadId").Str}.shows("latestReply.text", "scheduled")
}

func TestDisconnectingEndsTheAgentsAndDeletesOnlyOurFiles(t *testing.T) {
	l := withOneAgent(t)
	l.connect()
	l.launch("@@run touch a.txt")
	l.card()
	l.start("disconnect", "--yes").Exits(0)
	l.awaitNoAgent()
	assert.NoDirExists(t, filepath.Join(l.stateDir(), "threads"))
	assert.NoFileExists(t, filepath.Join(l.stateDir(), "sharing.json"))
	assert.DirExists(t, l.inProject(".git"))
}

func TestAServiceFindsItsAgentAndRestartsWithoutIt(t *testing.T) {
	beforeConnecting(t, func(t *testing.T, l *laptop) {
		l.setenv("SSH_AUTH_SOCK=/the/installing/shell", "FACTORY_TOKEN=only-for-the-gateway")
		l.install("systemctl", `echo "$@" >> "$HOME/calls"`)
		l.serve()
		l.start(append(l.enrolment(), "--project", l.project, "--install-service")...).Exits(0)
		unit := filepath.Join(l.home, ".config", "systemd", "user", "agent-controller-connector.service")
		written, err := os.ReadFile(unit)
		require.NoError(t, err)
		require.Contains(t, string(written), "\nKillMode=process\n", "systemd then signals only the connector")
		l.write(unit, strings.Replace(string(written), "KillMode=process", "KillMode=mixed", 1)) // as the first release wrote it

		// As systemd starts it, with next to nothing of the shell's.
		startService := func() {
			service := exec.Command(filepath.Join(l.stateDir(), "service", "agentctl"), "connect", "--service", "--state-dir", l.stateDir())
			service.Env = slices.DeleteFunc(slices.Clone(l.environ), func(variable string) bool {
				return !strings.HasPrefix(variable, "HOME=") && !strings.HasPrefix(variable, "TMPDIR=")
			})
			l.connector = l.startCommand(service)
			l.awaitLive()
		}
		startService()
		migrated, err := os.ReadFile(unit)
		require.NoError(t, err)
		assert.Equal(t, string(written), string(migrated))
		th, asking := l.launch(`@@run touch a.txt; echo "socket=$SSH_AUTH_SOCK token=$FACTORY_TOKEN."`)
		card, agent := l.card(), l.agent()

		require.NoError(t, l.connector.Cmd.Process.Signal(syscall.SIGTERM))
		l.connector.Exits(0)
		l.start("connect", "--install-service").Exits(0) // which replaces the program, as an update does
		startService()
		assert.Equal(t, agent, l.agent())
		th.decide(card, "accept")
		asking.reply()
		assert.Contains(t, th.step("command", "completed").Get("output").Str, "socket=/the/installing/shell token=.")
	}, ownProcess)
}

// openTerminal returns the keyboard, and the terminal that a program reads.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = keyboard.Close()
		_ = terminal.Close()
	})
	return keyboard, terminal
}

func TestUpOffersTheFoldersThatAnAgentHasWorkedIn(t *testing.T) {
	l := only(t, claudeCode)
	atTheDesk := exec.Command(filepath.Join(l.bin, "claude"), "-p", "@@say earlier")
	atTheDesk.Dir, atTheDesk.Env = l.project, l.environ
	require.NoError(t, atTheDesk.Run())

	unattended := l.start("up", "--addr", "127.0.0.1:0")
	unattended.Prints(`(?s)SIMULATED.*Ready\.`)
	assert.Contains(t, unattended.All(), "agentctl up --project '"+l.project+"'")
	unattended.Kill()

	keyboard, terminal := openTerminal(t)
	command := exec.Command(filepath.Join(built, "agentctl"), "up", "--addr", "127.0.0.1:0", "--label", "Studio")
	command.Stdin = terminal
	up := l.startCommand(command)
	up.Prints(`Found Claude Code(?s:.*)1  ` + l.project)
	fmt.Fprintln(keyboard, "2")
	up.Prints("there is no folder 2")
	fmt.Fprintln(keyboard, " 1, ")
	up.Prints(`Ready\.`)
	assert.NotContains(t, up.All(), "SIMULATED")

	l.url, l.token = up.Prints(`The gateway is at (\S+)\n`), strings.TrimSpace(l.start("token", "create").Exits(0).Stdout.String())
	l.id = l.get("/v1/t3/environments").Get(`environments.#(label=="Studio").id`).Str
	l.projectID = l.snapshot().Get("projects.0.id").Str
	l.begin()
	assert.Equal(t, "from the terminal\n", l.start("send", "@@say from the terminal").Exits(0).Stdout.String())
	assert.True(t, gjson.Get(l.start("doctor", "--json").Exits(0).Stdout.String(), `checks.#(id=="claude-code").ok`).Bool())
}
