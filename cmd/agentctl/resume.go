package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/wrapper"
	"agentcontroller/connector"
	"agentcontroller/connector/terminals"
)

func resumeCommand() *cobra.Command {
	var folder connector.Folder
	command := &cobra.Command{
		Use: "resume [THREAD]", Short: "Open a thread in its agent's own terminal interface",
		Long: "Waits for the thread's turn to end, and opens it in Claude Code or Codex. THREAD is an id, the start of one, or a title. " +
			"Without it, the latest thread of the project that you are in is opened.",
	}
	command.RunE = action(func(ctx context.Context, args []string) error {
		return resume(ctx, folderInUse(command, folder), strings.Join(args, " "))
	})
	addStateDirFlag(command, &folder)
	return command
}

func resume(ctx context.Context, folder connector.Folder, thread string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("resume opens an agent's own interface, so it needs a terminal")
	}
	stateDir, err := filepath.Abs(string(folder)) // we are about to leave this folder
	if err != nil {
		return err
	}
	folder = connector.Folder(stateDir)
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	handover, err := awaitHandover(ctx, folder, terminals.Resume{Thread: thread, Folder: here})
	if err != nil {
		return err
	}
	if err := os.Chdir(handover.Folder); err != nil {
		return fmt.Errorf("open the thread's folder: %w", err)
	}
	if err := os.Setenv("PWD", handover.Folder); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Opening %q.\n", handover.Title)
	if handover.Command[0] == claudeProgram {
		return runWrapped(handover.Command, folder)
	}
	return wrapper.Become(handover.Command)
}

// awaitHandover returns one that has a command.
func awaitHandover(ctx context.Context, folder connector.Folder, request terminals.Resume) (terminals.Handover, error) {
	var conn *terminals.Conn
	socket, err := folder.TerminalSocket()
	if err == nil {
		conn, err = terminals.Dial(ctx, socket, terminals.Hello{Resume: &request})
	}
	if err != nil {
		return terminals.Handover{}, fmt.Errorf("no connector is sharing a folder from %s. Start it with agentctl up or connect", folder)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	for {
		var handover terminals.Handover
		switch err := conn.Receive(&handover); {
		case ctx.Err() != nil:
			return handover, errors.New("stopped waiting. The thread goes on as it was")
		case err != nil:
			return handover, errors.New("the connector stopped before it handed the thread over. Try again once it runs")
		case handover.Error != "":
			return handover, errors.New(handover.Error)
		case len(handover.Command) > 0:
			return handover, nil
		}
		fmt.Fprintln(os.Stderr, cli.Printable(handover.Waiting))
	}
}
