package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/processtest"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/platformtest"
)

var binaryDir string

var buildBinary = sync.OnceValues(func() (path string, err error) {
	if binaryDir, err = os.MkdirTemp("", "agentctl"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "agentctl")
	build := exec.Command("go", "build", "-trimpath", "-o", path, "../cmd/agentctl")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// machine runs the real program, with a home of its own and no way to find a real T3.
type machine struct {
	t             *testing.T
	binary        string
	home, t3Home  string
	dir           string
	environ       []string
	platformFlags []string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	binary, err := buildBinary()
	require.NoError(t, err)
	m := &machine{t: t, binary: binary, home: t.TempDir(), t3Home: t.TempDir()}
	m.environ = slices.Concat(
		rig.TestSettings,
		[]string{"HOME=" + m.home, "PATH=" + m.home, "AGENT_CONTROLLER_CONFIG_DIR=" + m.home, "T3CODE_HOME=" + m.t3Home},
	)
	m.environ = append(m.environ, "TAILSCALE_APP="+filepath.Join(m.home, "Tailscale.app")) // never this machine's own
	if platformtest.OnAWS() {
		aws := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
		m.environ, m.platformFlags = slices.Concat(m.environ, aws, platformtest.NewStack(t).Environ()), []string{"--platform", "aws"}
	}
	return m
}

// installT3Command puts a t3 on PATH that pairs with the simulator.
func (m *machine) installT3Command() {
	m.installCommand("t3", fmt.Sprintf(`exec '%s' simulate t3 --base-dir '%s' "$@"`, m.binary, m.t3Home))
}

func (m *machine) installCommand(name, script string) {
	// Another process writes it: a file that this one had open for writing could not be run yet.
	write := exec.Command("sh", "-c", `cat > "$0" && chmod +x "$0"`, filepath.Join(m.home, name))
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	require.NoError(m.t, write.Run())
}

func (m *machine) start(args ...string) *processtest.Process { return m.startWithInput("", args...) }

func (m *machine) startWithInput(input string, args ...string) *processtest.Process {
	command := exec.Command(m.binary, args...)
	command.Env = m.environ
	command.Dir = m.dir
	command.Stdin = strings.NewReader(input)
	return processtest.Start(m.t, command)
}

// startGateway runs serve or up, and returns its address.
func (m *machine) startGateway(command string, flags ...string) (*processtest.Process, string) {
	p := m.start(slices.Concat([]string{command, "--addr", "127.0.0.1:0"}, m.platformFlags, flags)...)
	return p, p.Prints(`The gateway is at (\S+)\n`)
}

// startDemo runs up --demo until it is ready, and returns its owner.
func (m *machine) startDemo() (*processtest.Process, rig.Caller) {
	up, address := m.startGateway("up", "--demo")
	up.Prints(`Ready\.`)
	return up, rig.Caller{T: m.t, URL: address}.Bearer(m.operatorToken())
}

// startT3 runs the simulator, and returns its pairing token.
func (m *machine) startT3(version int) (*processtest.Process, string) {
	p := m.start("simulate", "t3", "--base-dir", m.t3Home, "--protocol", fmt.Sprint(version))
	token := p.Prints(`Token: (\w+)\n`)
	rig.Until(m.t, "T3 has written its state file", func() bool {
		state, _ := os.ReadFile(filepath.Join(m.t3Home, "userdata", "server-runtime.json"))
		return bytes.Contains(state, fmt.Appendf(nil, `"pid":%d,`, p.Cmd.Process.Pid))
	})
	return p, token
}
