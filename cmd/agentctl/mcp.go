package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/cmd/agentctl/internal/localagents"
	"agentcontroller/connector"
	"agentcontroller/connector/agents"
)

const handshakeOver = time.Second

func mcpCommand() *cobra.Command {
	var folder connector.Folder
	var threadID string
	command := &cobra.Command{
		Use: "mcp", Short: "Give a coding agent its tools, as an MCP server on stdio", Args: cobra.NoArgs,
		Long: "Give a coding agent its tools, as an MCP server on stdio.\nThe agent starts this itself, once agentctl mcp install has registered it.",
	}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		threadID = strings.TrimSpace(threadID)
		if threadID == "" && command.Flags().Changed("thread") {
			return cli.Misuse("--thread needs a thread's id")
		}
		server := agentServer(func() connector.Folder { return folderInUse(command, folder) }, threadID)
		// One runs beside each agent, mostly too idle for the runtime to give back what starting took.
		runtime.GOMAXPROCS(1)
		defer time.AfterFunc(handshakeOver, debug.FreeOSMemory).Stop()
		if err := server.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil {
			return err
		}
		return nil
	})
	addStateDirFlag(command, &folder)
	command.Flags().StringVar(&threadID, "thread", "", "the thread to act for (default: the one whose turn runs in the working folder)")
	command.AddCommand(mcpInstallCommand())
	return command
}

func agentServer(folder func() connector.Folder, threadID string) *mcp.Server {
	working, _ := os.Getwd() // with none, no thread fits
	return agents.NewServer(agents.Config{
		Socket: func() (string, error) { return folder().AgentSocket() }, ThreadID: threadID, Folder: working,
		Version: version(), Clock: clockwork.NewRealClock(),
	})
}

func mcpInstallCommand() *cobra.Command {
	var folder connector.Folder
	command := &cobra.Command{Use: "install", Short: "Register agentctl mcp with Codex and Claude Code", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		self, err := ownPath()
		if err != nil {
			return err
		}
		configDir, err := filepath.Abs(config.Dir())
		if err != nil {
			return err
		}
		stateDir, err := filepath.Abs(string(folder))
		if err != nil {
			return err
		}
		r := localagents.Registration{Command: []string{self, "mcp"}, ConfigDir: configDir}
		if command.Flags().Changed("state-dir") {
			r.Command = append(r.Command, "--state-dir", stateDir)
		}
		return r.Install(ctx)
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
