package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/localagents"
	"agentcontroller/connector"
	"agentcontroller/connector/host/local/drivers"
	"agentcontroller/connector/link"
	"agentcontroller/connector/service"
)

const (
	maxLogLines = 1000
	// A stopped service has releaseWait to let go of its state folder.
	releaseWait = 5 * time.Second
	releasePoll = 50 * time.Millisecond
)

var errRunningByHand = errors.New("a connector that is not the service is running on this state folder. Stop it first")

// folderService is a state folder and its service, installed or not.
type folderService struct {
	*service.Service
	folder connector.Folder
}

func serviceOf(folder connector.Folder) (folderService, error) {
	found, err := service.For(runtime.GOOS, string(folder))
	return folderService{found, folder}, err
}

// serviceCommands adds the commands that act on an installed service.
func serviceCommands() []*cobra.Command {
	var lines int
	logs := serviceCommand("logs", "Show the end of the service's log, with secrets masked", func(_ context.Context, s folderService) error {
		if lines < 1 || lines > maxLogLines {
			return cli.Misuse("--lines must be from 1 to %d", maxLogLines)
		}
		state, _ := s.folder.Load() // a state that cannot be read is a reason to want the log
		tail, err := s.Tail(lines, state.Secret, state.Rotation.Secret, state.T3AccessToken, os.Getenv("AGENT_CONTROLLER_T3_TOKEN"))
		for _, line := range tail {
			cli.Say("%s", line)
		}
		return err
	})
	logs.Flags().IntVar(&lines, "lines", 100, "how many lines to show")
	return []*cobra.Command{
		serviceCommand("start", "Start the connector's service", func(ctx context.Context, s folderService) error { return s.start(ctx) }),
		serviceCommand("stop", "Stop the connector's service until it is started, or you next sign in", func(ctx context.Context, s folderService) error {
			err := s.halt(ctx)
			if err == nil {
				cli.Say("The service is stopped.")
			}
			return err
		}),
		serviceCommand("restart", "Stop the connector's service and start it again", func(ctx context.Context, s folderService) error {
			if err := s.halt(ctx); err != nil {
				return err
			}
			return s.start(ctx)
		}),
		logs,
	}
}

func serviceCommand(use, short string, act func(context.Context, folderService) error) *cobra.Command {
	var folder connector.Folder
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: action(func(ctx context.Context, _ []string) error {
		s, err := serviceOf(folder)
		if err != nil {
			return err
		}
		return act(ctx, s)
	})}
	addStateDirFlag(command, &folder)
	return command
}

func (s folderService) start(ctx context.Context) error {
	err := s.Start(ctx)
	if err == nil {
		cli.Say("The service is started. See whether it has connected with agentctl status.")
	}
	return err
}

// halt stops the service, and waits until the state folder is free.
func (s folderService) halt(ctx context.Context) error {
	err := s.Stop(ctx)
	for deadline := time.Now().Add(releaseWait); err == nil && s.folder.Running(); time.Sleep(releasePoll) {
		if time.Now().After(deadline) {
			return errRunningByHand
		}
	}
	return err
}

// install replaces any earlier service with a copy of this program.
func (s folderService) install(ctx context.Context) error {
	program, err := os.Executable()
	if err == nil && s.Installed() {
		err = s.halt(ctx)
	}
	if err == nil {
		err = s.Install(ctx, program, drivers.Variables(localagents.ThisMachine())...)
	}
	if err != nil {
		return fmt.Errorf("the service was not installed: %w. This machine stays enrolled, so try again with no code", err)
	}
	cli.Say("Installed %s", s.File())
	return s.start(ctx)
}

func (s folderService) remove(ctx context.Context) error {
	installed := s.Installed()
	if installed {
		if err := s.halt(ctx); err != nil && !errors.Is(err, errRunningByHand) {
			return err
		}
	}
	err := s.Remove(ctx)
	if err == nil && installed {
		cli.Say("The service is removed.")
	}
	return err
}

// run is the service's own process. The system starts it again after a failure, so an end that is for good is not one.
func (s folderService) run(ctx context.Context) error {
	output := s.Log()
	defer output.Close()
	err := s.Enter()
	options := new(t3Flags).options(s.folder)
	options.Log = slog.New(slog.NewJSONHandler(output, nil))
	if err := s.SpareAgents(ctx); err != nil {
		options.Log.Warn("Stopping this service will end its agents. Run agentctl connect --install-service again.", "error", err)
	}
	if err == nil {
		err = connector.Run(ctx, options)
	}
	if err == nil {
		options.Log.Info("The connector was stopped.")
		return nil
	}
	options.Log.Error("The connector has ended.", "cause", err)
	for _, final := range []error{link.ErrRevoked, link.ErrSuperseded, link.ErrIncompatible, connector.ErrNotEnrolled} {
		if errors.Is(err, final) {
			return nil
		}
	}
	return err
}
