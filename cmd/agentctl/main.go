// Command agentctl is the gateway, the laptop's connector and the owner's terminal client in one program.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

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
	root := &cobra.Command{
		Use: "agentctl", Short: "Watch, prompt and unblock your coding agents",
		Version: version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(upCommand(), serveCommand(), connectCommand(), statusCommand(), doctorCommand(), disconnectCommand(),
		sendCommand(), threadsCommand(), inboxCommand(), approveCommand(), loginCommand(), logoutCommand(), tokenCommand(), simulateCommand())
	root.AddCommand(append(serviceCommands(), rotateCommand(), firmwareCommand(), mcpCommand(), toolsCommand())...)
	root.AddCommand(projectCommand(), agentCommand(), backupCommand(), restoreCommand(), updateCommand())
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "agentctl:", printable(err.Error()))
	if _, ran := errors.AsType[failure](err); ran {
		return exitFailure
	}
	fmt.Fprintf(os.Stderr, "Run %s --help for usage.\n", command.CommandPath())
	return exitUsage
}

func version() string { return core.Version() }

// failure is an error from a command that was used rightly. Every other is bad usage.
type failure struct{ error }

// usageError is bad usage that only the command itself can see.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// action makes a command's RunE.
func action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := run(command.Context(), args)
		if _, misused := errors.AsType[usageError](err); misused || err == nil {
			return err
		}
		return failure{err}
	}
}

// group makes a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error {
		return misuse("%s needs a subcommand", c.CommandPath())
	}}
	command.AddCommand(commands...)
	return command
}
