// Command agentctl is the gateway, the machine's connector and the owner's terminal client in one program.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/core"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	command, err := rootCommand().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "agentctl:", cli.Printable(err.Error()))
	if _, ran := errors.AsType[failure](err); ran {
		return exitFailure
	}
	fmt.Fprintf(os.Stderr, "Run %s --help for usage.\n", command.CommandPath())
	return exitUsage
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "agentctl", Short: "Watch, prompt and unblock your coding agents",
		Version: version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(upCommand(), serveCommand(), connectCommand(), statusCommand(), doctorCommand(), disconnectCommand(),
		sendCommand(), threadsCommand(), inboxCommand(), approveCommand(), loginCommand(), logoutCommand(), tokenCommand(), simulateCommand())
	root.AddCommand(append(serviceCommands(), rotateCommand(), firmwareCommand(), mcpCommand(), toolsCommand())...)
	root.AddCommand(hooksCommand(), hookCommand(), projectCommand(), agentCommand(), backupCommand(), restoreCommand(), updateCommand())
	root.AddCommand(claudeCommand(), leaderCommand(), resumeCommand())
	return root
}

func version() string { return core.Version() }

// failure is an error from a command that was used rightly. Every other is bad usage.
type failure struct{ error }

// action makes a command's RunE.
func action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := run(command.Context(), args)
		if err == nil || cli.IsMisuse(err) {
			return err
		}
		return failure{err}
	}
}

// group makes a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error {
		return cli.Misuse("%s needs a subcommand", c.CommandPath())
	}}
	command.AddCommand(commands...)
	return command
}
