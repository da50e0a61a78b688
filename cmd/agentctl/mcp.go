package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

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
			return misuse("--thread needs a thread's id")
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
