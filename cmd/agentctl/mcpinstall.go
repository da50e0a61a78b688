package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"agentcontroller/connector"
)

const (
	mcpName        = "agent-controller"
	installTimeout = time.Minute
)

// registration is how an agent is to start the server. Codex passes on little of its own environment.
type registration struct {
	command   []string
	configDir string
}

// codingAgents are changed only through their own commands, which know their own files.
var codingAgents = []struct {
	name, program string
	register      func(ctx context.Context, program string, r registration) error
}{{"Codex", "codex", registerWithCodex}, {"Claude Code", "claude", registerWithClaude}}

func mcpInstallCommand() *cobra.Command {
	var folder connector.Folder
	command := &cobra.Command{Use: "install", Short: "Register agentctl mcp with Codex and Claude Code", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		self, err := ownPath()
		if err != nil {
			return err
		}
		config, err := filepath.Abs(configDir())
		if err != nil {
			return err
		}
		stateDir, err := filepath.Abs(string(folder))
		if err != nil {
			return err
		}
		r := registration{command: []string{self, "mcp"}, configDir: config}
		if command.Flags().Changed("state-dir") {
			r.command = append(r.command, "--state-dir", stateDir)
		}
		return r.install(ctx)
	})
	addStateDirFlag(command, &folder)
	return command
}

// ownPath prefers the name on PATH, since a package manager's link outlives the version that it leads to.
func ownPath() (string, error) {
	self, err := os.Executable()
	onPath, _ := exec.LookPath("agentctl")
	running, _ := os.Stat(self)
	if linked, statErr := os.Stat(onPath); statErr == nil && os.SameFile(running, linked) {
		return filepath.Abs(onPath)
	}
	return self, err
}

func (r registration) install(ctx context.Context) (failures error) {
	found := false
	for _, agent := range codingAgents {
		program, err := exec.LookPath(agent.program)
		if err != nil {
			note("%s is not installed: there is no %s on PATH.", agent.name, agent.program)
			continue
		}
		found = true
		if err := agent.register(ctx, program, r); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s did not take the server: %w", agent.name, err))
		} else {
			say("Registered with %s as %s. Agents that start from now on have the tools.", agent.name, mcpName)
		}
	}
	if !found {
		return fmt.Errorf("found neither Codex nor Claude Code. Give any other agent this command as a stdio MCP server: %s", strings.Join(r.command, " "))
	}
	return failures
}

func (r registration) variable() string { return "AGENT_CONTROLLER_CONFIG_DIR=" + r.configDir }

// registerWithCodex leaves an entry that is right alone, since adding it again would drop what its owner has set on it.
func registerWithCodex(ctx context.Context, program string, r registration) error {
	saved, _ := runAgentCommand(ctx, program, "mcp", "get", mcpName, "--json") // it fails if there is none
	transport := gjson.Get(saved, "transport")
	command := []string{transport.Get("command").Str}
	for _, arg := range transport.Get("args").Array() {
		command = append(command, arg.Str)
	}
	if slices.Equal(command, r.command) && transport.Get("env.AGENT_CONTROLLER_CONFIG_DIR").Str == r.configDir {
		return nil
	}
	_, err := runAgentCommand(ctx, program, append([]string{"mcp", "add", mcpName, "--env", r.variable(), "--"}, r.command...)...)
	return err
}

func registerWithClaude(ctx context.Context, program string, r registration) error {
	// --env takes every word up to the next flag, so it must not stand just before the name.
	add := append([]string{"mcp", "add", "--env", r.variable(), "--scope", "user", mcpName, "--"}, r.command...)
	_, err := runAgentCommand(ctx, program, add...)
	if err == nil || !strings.Contains(err.Error(), "already exists") {
		return err
	}
	_, err = runAgentCommand(ctx, program, "mcp", "remove", "--scope", "user", mcpName)
	if err == nil {
		_, err = runAgentCommand(ctx, program, add...)
	}
	return err
}

func runAgentCommand(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s (%w)", oneLine(string(exit.Stderr)+" "+string(out)), err)
	}
	return string(out), err
}
