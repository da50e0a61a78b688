// Package acp drives agents that speak version 1 of the Agent Client Protocol:
// Gemini CLI, OpenCode, and any that the user adds.
//
// Whatever the thread's mode, the agent stays in the one in which it asks. Where
// the thread allows more, the session answers for the user.
package acp

import (
	"context"
	"fmt"
	"sync"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// program is what an agent calls itself in its reply to initialize.
type program string

const (
	geminiCLI program = "gemini-cli"
	openCode  program = "OpenCode"
)

// known reports a program whose settings we can read.
func (p program) known() bool { return p == geminiCLI || p == openCode }

// inspectionTimeout bounds what is run to learn how an agent is set up, before a thread's process starts.
const inspectionTimeout = 30 * time.Second

// Driver knows one command that speaks ACP.
type Driver struct {
	machine  agent.Machine
	id, name string
	words    []string
	// builtIn is empty for a command that the user added.
	builtIn program

	mu sync.Mutex
	// greeted is what the command last turned out to be, or nil.
	greeted *program
}

var _ agent.Driver = (*Driver)(nil)

// Gemini drives Gemini CLI.
func Gemini(machine agent.Machine) *Driver {
	return &Driver{machine: machine, id: "gemini-cli", name: "Gemini CLI", words: []string{"gemini", "--acp"}, builtIn: geminiCLI}
}

// OpenCode drives OpenCode.
func OpenCode(machine agent.Machine) *Driver {
	return &Driver{machine: machine, id: "opencode-cli", name: "OpenCode", words: []string{"opencode", "acp"}, builtIn: openCode}
}

// New drives a command that the user added. Words is its program and then its arguments.
func New(machine agent.Machine, name string, words []string) *Driver {
	return &Driver{machine: machine, id: name, name: name, words: words}
}

// ID is the agent's instanceId.
func (d *Driver) ID() string { return d.id }

// Name is what people call it.
func (d *Driver) Name() string { return d.name }

// Program is what must be on PATH.
func (d *Driver) Program() string { return d.words[0] }

// Folders lists where Gemini CLI has worked. OpenCode keeps that in a database.
func (d *Driver) Folders() []agent.Folder {
	if d.builtIn != geminiCLI {
		return nil
	}
	return geminiFolders(d.machine)
}

// Has can never tell, since no id of ours reaches an agent's history.
func (d *Driver) Has(context.Context, agent.Launch, string) host.Landing { return host.CannotTell }

// Session starts to fold the lines of one process.
func (d *Driver) Session(launch agent.Launch, thread agent.Thread) agent.Session {
	return &session{
		name:     d.name,
		launch:   launch,
		thread:   thread,
		settings: launch.Settings,
		granted:  map[string]bool{},
		// Gemini CLI honours its user's rules for single commands, and its settings have been read for wider ones.
		judged: d.builtIn != geminiCLI,
	}
}

// Command refuses any mode but full-access where the agent would ask nothing in the launch's folder.
func (d *Driver) Command(launch agent.Launch) (agent.Command, error) {
	ctx, cancel := context.WithTimeout(context.Background(), inspectionTimeout)
	defer cancel()
	which, err := d.identify(ctx)
	if err != nil {
		return agent.Command{}, err
	}
	fullAccess := launch.Settings.RuntimeMode == protocol.ModeFullAccess
	command := d.plainCommand(which)
	variables, err := d.makeAsk(ctx, which, launch.Folder, fullAccess)
	if err != nil && !fullAccess {
		return agent.Command{}, fmt.Errorf("%s can run only with full access in this folder: %w", d.name, err)
	}
	command.Variables = append(command.Variables, variables...)
	command.Prose = `"agent_message_chunk"`
	return command, nil
}

func (d *Driver) plainCommand(which program) agent.Command {
	switch which {
	case geminiCLI:
		return geminiCommand(d.words)
	case openCode:
		return agent.Command{Words: d.words, Variables: []string{openCodePassword()}}
	default:
		return agent.Command{Words: d.words}
	}
}

// makeAsk returns the variables with which the agent asks in a folder. Its error says why it may not, and what to do.
func (d *Driver) makeAsk(ctx context.Context, which program, folder string, fullAccess bool) ([]string, error) {
	switch which {
	case geminiCLI:
		return nil, checkGeminiAsks(d.machine, d.words, folder)
	case openCode:
		return d.makeOpenCodeAsk(ctx, folder, fullAccess)
	default:
		return nil, nil
	}
}

// identify says which program the command is. One that was added and not yet probed is started to find out.
func (d *Driver) identify(ctx context.Context) (program, error) {
	if which, found := d.identified(); found {
		return which, nil
	}
	pipe, hello, err := d.greet(ctx)
	if err != nil {
		return "", fmt.Errorf("%s did not start: %w", d.name, err)
	}
	pipe.Close()
	return programOf(hello), nil
}

func (d *Driver) identified() (program, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.builtIn == "" && d.greeted != nil {
		return *d.greeted, true
	}
	return d.builtIn, d.builtIn != ""
}
