//go:build linux

package agents

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/agents/model"
	"agentcontroller/e2e/processtest"
	"agentcontroller/shared/platform/platformtest"
)

// patience bounds a wait that should end soon. It measures nothing.
const patience = 90 * time.Second

// everydayPrograms are all that is on a test's PATH, besides its agent.
var everydayPrograms = strings.Fields(
	"node sh bash env git cat ls touch sleep head tail tr seq yes printf echo grep sed mkdir rm uname dirname basename readlink ps wc true false which setsid",
)

// laptop is a scratch machine with a gateway, a connector and one subject.
type laptop struct {
	subject
	t *testing.T
	// project is the shared folder, and bin is the whole PATH.
	home, project, bin string
	environ            []string
	model              *model.Model
	modelURL           string

	gateway, connector *processtest.Process
	// gatewayProgram, if set, is another copy of agentctl.
	gatewayProgram string
	// aws is the variables with which the gateway finds its stack, on the AWS side.
	aws        []string
	url, token string
	// headers, if set, are a device's credential in place of the token.
	headers map[string]string
	// id is the environment's, and projectID the project's.
	id, projectID string
}

func newLaptop(t *testing.T, s subject) *laptop {
	t.Parallel()
	if s.program != "" && !isolated {
		require.Empty(t, os.Getenv("CI_TOOLS"), "real agents need a network namespace")
		t.Skip("real agents need a network namespace")
	}
	// Its path is short, since agents put sockets in it.
	root, err := os.MkdirTemp("", "laptop")
	require.NoError(t, err)
	l := &laptop{
		subject: s,
		t:       t,
		home:    filepath.Join(root, "home"),
		project: filepath.Join(root, "my project 项目"),
		bin:     filepath.Join(root, "bin"),
		model:   model.New(),
	}
	server := httptest.NewServer(l.model)
	t.Cleanup(func() {
		l.endProcesses()
		server.CloseClientConnections()
		server.Close()
		require.NoError(t, os.RemoveAll(root))
	})
	l.modelURL = server.URL
	for _, folder := range []string{l.home, l.project, l.bin, filepath.Join(root, "tmp")} {
		require.NoError(t, os.Mkdir(folder, 0o700))
	}
	l.setenv("HOME="+l.home, "PATH="+l.bin, "SHELL="+filepath.Join(l.bin, "bash"), "TMPDIR="+filepath.Join(root, "tmp"), "LANG=C.UTF-8",
		"T3CODE_HOME="+l.t3Home(), "USER_READ_RATE_LIMIT=0", "USER_WRITE_RATE_LIMIT=0", "CONNECTOR_WRITE_RATE_LIMIT=0")
	l.emptyGateway()
	l.fillPath()
	l.makeRepository(l.project)
	if s.setUp != nil {
		s.setUp(l)
	}
	return l
}

func (l *laptop) t3Home() string   { return filepath.Join(l.home, "t3") }
func (l *laptop) dataDir() string  { return filepath.Join(l.home, "gateway") }
func (l *laptop) stateDir() string { return filepath.Join(l.home, ".config", "agent-controller") }

func (l *laptop) setenv(variables ...string) { l.environ = append(l.environ, variables...) }

func (l *laptop) fillPath() {
	for _, name := range everydayPrograms {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(l.t, os.Symlink(path, filepath.Join(l.bin, name)))
		}
	}
	if l.program != "" {
		path := filepath.Join(os.Getenv("AGENTS_BIN"), l.program)
		require.True(l.t, filepath.IsAbs(path), "AGENTS_BIN must be an absolute path")
		require.FileExists(l.t, path)
		require.NoError(l.t, os.Symlink(path, filepath.Join(l.bin, l.program)))
	}
}

func (l *laptop) makeRepository(folder string) {
	git := exec.Command(filepath.Join(l.bin, "git"), "init", "--quiet", folder)
	git.Env = l.environ
	require.NoError(l.t, git.Run())
}

// write makes a file, by a path that is absolute or in the home folder.
func (l *laptop) write(path, text string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.home, path)
	}
	require.NoError(l.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(l.t, os.WriteFile(path, []byte(text), 0o600))
}

// install puts a shell script on PATH, in place of whatever has that name.
func (l *laptop) install(name, script string) {
	// Another process writes it: a file that this one had open for writing could not be run yet.
	write := exec.Command("sh", "-c", `rm -f "$0" && cat > "$0" && chmod +x "$0"`, filepath.Join(l.bin, name))
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	require.NoError(l.t, write.Run())
}

func (l *laptop) inProject(name string) string { return filepath.Join(l.project, name) }

// emptyGateway has the next gateway start with no data.
func (l *laptop) emptyGateway() {
	require.NoError(l.t, os.RemoveAll(l.dataDir()))
	l.token = ""
	if platformtest.OnAWS() {
		l.aws = append(platformtest.SDKEnviron(os.Getenv("AWS_ENDPOINT_URL")), platformtest.NewStack(l.t).Environ()...)
	}
}

// serve starts the gateway, at the address that it had before if any.
func (l *laptop) serve() {
	address := "127.0.0.1:0"
	if known, _ := url.Parse(l.url); known.Host != "" {
		address = known.Host
	}
	command := exec.Command(cmp.Or(l.gatewayProgram, filepath.Join(built, "agentctl")), "serve", "--addr", address, "--data", l.dataDir())
	if l.aws != nil {
		command.Args = append(command.Args, "--platform", "aws")
		command.Env = slices.Concat(l.environ, l.aws)
	}
	l.gateway = l.startCommand(command)
	l.url = l.gateway.Prints(`The gateway is at (\S+)\n`)
	if l.token == "" {
		l.token = strings.TrimSpace(l.start("token", "create", "--data", l.dataDir()).Exits(0).Stdout.String())
	}
}

func (l *laptop) startT3() (process *processtest.Process, pairingToken string) {
	process = l.start("simulate", "t3", "--base-dir", l.t3Home(), "--protocol", strconv.Itoa(max(l.t3Protocol, 1)))
	pairingToken = process.Prints(`Token: (\w+)\n`)
	until(l.t, "T3 has written its state file", func() bool {
		state, _ := os.ReadFile(filepath.Join(l.t3Home(), "userdata", "server-runtime.json"))
		return bytes.Contains(state, fmt.Appendf(nil, `"pid":%d,`, process.Cmd.Process.Pid))
	})
	return process, pairingToken
}

// connect starts the gateway, and a connector that shares the project or is paired with T3.
func (l *laptop) connect(flags ...string) {
	l.serve()
	if l.t3Protocol > 0 {
		_, pairingToken := l.startT3()
		flags = append(flags, "--t3-pairing-token", pairingToken)
	} else {
		flags = append(flags, "--project", l.project)
	}
	l.connector = l.start(slices.Concat(l.enrolment(), flags)...)
	// It is live once either host is, and the other may be the one with the project.
	until(l.t, "the laptop has its project", func() bool {
		l.awaitLive()
		return l.projectID != ""
	})
}

func (l *laptop) enrolment() []string {
	return []string{"connect", "--no-keychain", "--server", l.url, "--code", l.post("/v1/t3/connect-sessions", object{}).Get("code").Str}
}

func (l *laptop) awaitLive() {
	until(l.t, "the laptop is live", func() bool {
		environment := l.get("/v1/t3/environments").Get("environments.0")
		l.id = environment.Get("id").Str
		return environment.Get("freshness").Str == "live"
	})
	l.projectID = l.snapshot().Get("projects.0.id").Str
}

// killConnector is kill -9. It returns once the gateway has noticed.
func (l *laptop) killConnector() {
	l.connector.Kill()
	until(l.t, "the laptop is offline", func() bool { return l.get("/v1/t3/environments").Get("environments.0.freshness").Str != "live" })
}

func (l *laptop) startConnector() {
	l.connector = l.start("connect")
	l.awaitLive()
}

// heard lists the prompts that the agent has acted on, as they were sent.
func (l *laptop) heard(threadID string) (prompts []string) {
	if l.t3Protocol == 0 {
		for _, heard := range l.model.Heard() {
			prompts = append(prompts, "@@"+heard.Cue)
		}
		return prompts
	}
	turns, err := sim.Turns(l.t3Home(), threadID)
	require.NoError(l.t, err)
	for _, turn := range turns {
		prompts = append(prompts, turn.Text)
	}
	return prompts
}

// running is a process that this laptop has started, or one of their descendants.
type running struct {
	id, parent int
	words      []string
}

// processes finds them by the laptop's home folder in their environment.
func (l *laptop) processes() (found []running) {
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		environment, _ := os.ReadFile(path + "/environ")
		if !slices.Contains(strings.Split(string(environment), "\x00"), "HOME="+l.home) {
			continue
		}
		var p running
		command, _ := os.ReadFile(path + "/cmdline")
		stat, _ := os.ReadFile(path + "/stat")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && len(command) > 0 {
			p.id, _ = strconv.Atoi(filepath.Base(path))
			p.parent, _ = strconv.Atoi(fields[1])
			p.words = strings.Split(strings.TrimSuffix(string(command), "\x00"), "\x00")
			found = append(found, p)
		}
	}
	return found
}

func (l *laptop) findProcess(matches func(running) bool) (id int) {
	all := l.processes()
	if at := slices.IndexFunc(all, matches); at >= 0 {
		return all[at].id
	}
	return 0
}

// keeper and agent return 0 when there is none.
func (l *laptop) keeper() int {
	return l.findProcess(func(p running) bool { return slices.Contains(p.words, "keep-agent") })
}

func (l *laptop) agent() int {
	keeper := l.keeper()
	return l.findProcess(func(p running) bool { return keeper != 0 && p.parent == keeper })
}

func (l *laptop) killProcess(id int) {
	require.Positive(l.t, id)
	require.NoError(l.t, syscall.Kill(id, syscall.SIGKILL))
}

// awaitNoAgent waits until only the gateway and the connector run.
func (l *laptop) awaitNoAgent() {
	l.t.Helper()
	until(l.t, "no agent is left, nor any child of one", func() bool {
		return l.findProcess(func(p running) bool { return p.id != l.gateway.Cmd.Process.Pid && p.id != l.connector.Cmd.Process.Pid }) == 0
	})
}

func (l *laptop) endProcesses() {
	until(l.t, "the laptop's processes have ended", func() bool {
		left := l.processes()
		for _, p := range left {
			_ = syscall.Kill(p.id, syscall.SIGKILL)
		}
		return len(left) == 0
	})
}

func (l *laptop) start(args ...string) *processtest.Process {
	return l.startCommand(exec.Command(filepath.Join(built, "agentctl"), args...))
}

func (l *laptop) startCommand(command *exec.Cmd) *processtest.Process {
	command.Dir = l.home
	if command.Env == nil {
		command.Env = l.environ
	}
	return processtest.Start(l.t, command)
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	ticker, deadline := time.NewTicker(20*time.Millisecond), time.Now().Add(patience)
	defer ticker.Stop()
	for ; !done(); <-ticker.C {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}
