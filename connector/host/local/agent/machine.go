package agent

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/keeper"
	"agentcontroller/shared/protocol"
)

// Machine is where the agents run.
type Machine struct {
	// Environment is what an agent is given, as NAME=value.
	Environment []string
	// Home is the user's home folder.
	Home string
	// Scratch is an empty folder of ours, for an agent that is only being asked about itself.
	Scratch string
	// StandIn, if set, runs instead of each program that Output or Dial would start.
	StandIn StandIn
}

// StandIn is a program of the simulation. It returns at the end of its input, or sooner.
type StandIn func(words []string, input io.Reader, output io.Writer) error

// Getenv reads a variable of the agents' environment.
func (m Machine) Getenv(name string) string {
	for _, variable := range slices.Backward(m.Environment) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// Command starts an agent.
type Command struct {
	// Words is the program, which is looked for on PATH, and its arguments.
	Words []string
	// Variables are added to the machine's, as NAME=value.
	Variables []string
	// Notice, if set, is shown once in the thread: something of the user's set-up that this agent goes without.
	Notice string
	// Prose, if set, is in each line that is only a few more words of a reply, and in no line that must not wait.
	Prose string
	// Totals is where the agent's running totals will start from, for one that does not keep them through a kill.
	Totals *protocol.Usage
}

// Installed reports whether a program can be found.
func Installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// Provider starts the description of an agent that can run. Its sign-in is unknown.
func Provider(d Driver, kind string, can protocol.Capabilities) protocol.Provider {
	provider := protocol.Provider{
		InstanceID: d.ID(), Driver: kind, DisplayName: d.Name(), Enabled: true, Installed: true, Status: "ready",
		Models: []protocol.Model{}, Host: protocol.HostLocal, Capabilities: &can,
	}
	provider.Auth.Status = "unknown"
	return provider
}

// Broken marks an agent that cannot run. The message says why, and what to do.
func Broken(provider protocol.Provider, format string, args ...any) protocol.Provider {
	provider.Status = "error"
	provider.Message = fmt.Sprintf(format, args...)
	return provider
}

// Missing marks an agent whose program is not there.
func Missing(provider protocol.Provider, program string) protocol.Provider {
	provider.Installed = false
	return Broken(provider, "%s is not installed on this machine: there is no %s on the connector's PATH.", provider.DisplayName, program)
}

// SignedOut marks an agent that needs its user. The remedy is a sentence.
func SignedOut(provider protocol.Provider, remedy string) protocol.Provider {
	provider.Auth.Status = "unauthenticated"
	return Broken(provider, "%s is signed out. %s", provider.DisplayName, remedy)
}

// TooOld marks an agent that lacks something that we need.
func TooOld(provider protocol.Provider, oldest string) protocol.Provider {
	return Broken(provider, "%s %s is too old. Update it to %s or later.", provider.DisplayName, provider.Version, oldest)
}

// Pipe is a short talk with an agent, which does not outlive the connector.
type Pipe struct {
	wait   func() error
	input  io.WriteCloser
	lines  *bufio.Scanner
	stderr keeper.Tail
	stop   context.CancelFunc
}

func (m Machine) prepare(ctx context.Context, folder string, command Command) *exec.Cmd {
	process := exec.CommandContext(ctx, command.Words[0], command.Words[1:]...)
	process.Dir = folder
	process.Env = slices.Concat(m.Environment, command.Variables)
	process.WaitDelay = time.Second
	keeper.EndAsGroup(process)
	return process
}

// Output runs a command in a folder until it ends, and returns what it printed.
func (m Machine) Output(ctx context.Context, folder string, command Command) (string, error) {
	var stdout bytes.Buffer
	if m.StandIn != nil {
		err := m.StandIn(command.Words, strings.NewReader(""), &stdout)
		return strings.TrimSpace(stdout.String()), err
	}
	var stderr keeper.Tail
	process := m.prepare(ctx, folder, command)
	process.Stdout = &stdout
	process.Stderr = &stderr
	if err := process.Run(); err != nil {
		return "", fmt.Errorf("%s failed (%w). %s", command.Words[0], err, host.End(stderr.String(), host.MaxNameBytes))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Dial starts an agent in a folder. It ends with ctx or Close, one of which must come.
func (m Machine) Dial(ctx context.Context, folder string, command Command) (_ *Pipe, err error) {
	ctx, stop := context.WithCancel(ctx)
	if m.StandIn != nil {
		return m.StandIn.dial(ctx, stop, command), nil
	}
	process := m.prepare(ctx, folder, command)
	p := &Pipe{wait: process.Wait, stop: stop}
	process.Stderr = &p.stderr
	var output io.Reader
	p.input, err = process.StdinPipe()
	if err == nil {
		output, err = process.StdoutPipe()
	}
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		stop()
		return nil, err
	}
	p.lines = bufio.NewScanner(output)
	p.lines.Buffer(nil, keeper.MaxLineBytes)
	return p, nil
}

func (s StandIn) dial(ctx context.Context, stop context.CancelFunc, command Command) *Pipe {
	ours, theirs := net.Pipe()
	context.AfterFunc(ctx, func() { _ = ours.Close() }) // it is in memory
	var running errgroup.Group
	running.Go(func() error {
		defer theirs.Close()
		return s(command.Words, theirs, theirs)
	})
	return &Pipe{wait: running.Wait, input: ours, lines: bufio.NewScanner(ours), stop: stop}
}

// Ask sends a frame, and returns the first that the agent writes for which isReply is true. With no isReply it only sends.
func (p *Pipe) Ask(frame Frame, isReply func(gjson.Result) bool) (gjson.Result, error) {
	// An agent that has ended takes no frame, and its last words below say why.
	if err := json.NewEncoder(p.input).Encode(frame); err == nil && isReply == nil {
		return gjson.Result{}, nil
	}
	for isReply != nil && p.lines.Scan() {
		if reply := gjson.Parse(p.lines.Text()); reply.IsObject() && isReply(reply) {
			return reply, nil
		}
	}
	p.Close()
	return gjson.Result{}, fmt.Errorf("it ended, or did not answer in time. %s", host.End(p.stderr.String(), host.MaxNameBytes))
}

// Close ends the agent, and what it has started.
func (p *Pipe) Close() {
	p.stop()
	_ = p.wait() // it was killed
}
