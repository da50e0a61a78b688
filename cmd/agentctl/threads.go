package main

import (
	"context"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/workspace"
	"agentcontroller/shared/model/thread"
)

func threadsCommand() *cobra.Command {
	var gateway target
	var asJSON bool
	command := &cobra.Command{Use: "threads", Short: "List threads, the most recently active first", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		w, err := gateway.workspace(ctx)
		threads := w.Threads
		switch {
		case err != nil:
			return err
		case asJSON:
			return cli.PrintJSON(map[string]any{"threads": threads})
		case len(threads) == 0:
			cli.Say("There are no threads yet. Start one with agentctl new.")
			return nil
		}
		rows := [][]string{{"ID", "STATE", "MODE", "AGENT", "PROJECT", "MACHINE", "TITLE"}}
		for _, t := range threads {
			rows = append(rows, []string{t.ID, threadState(t), t.RuntimeMode, t.Agent(), w.ProjectOf(t).Title, t.EnvironmentLabel, t.Title})
		}
		return cli.PrintTable(rows)
	})
	addClientFlags(command, &gateway.Client)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func threadState(t workspace.Thread) string {
	screen := thread.ScreenOf(t.Thread)
	if t.PendingApprovals+t.PendingUserInput > 0 {
		screen.State = "blocked: " + screen.Line2
	}
	if t.Terminal != nil {
		screen.State += " (in a terminal)"
	}
	if t.Stale {
		screen.State += " (offline)"
	}
	return screen.State
}
