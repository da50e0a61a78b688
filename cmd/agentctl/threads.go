package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"agentcontroller/shared/feature/threads"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// listedThread is a thread and where it is.
type listedThread struct {
	protocol.Thread
	EnvironmentID    string `json:"environmentId"`
	EnvironmentLabel string `json:"environmentLabel"`
	Simulated        bool   `json:"simulated"`
	Stale            bool   `json:"stale"`
}

func threadsCommand() *cobra.Command {
	var gateway client
	var asJSON bool
	command := &cobra.Command{Use: "threads", Short: "List threads, the most recently active first", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		if err := gateway.resolve(); err != nil {
			return err
		}
		threads, err := gateway.threads(ctx)
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(map[string]any{"threads": threads})
		case len(threads) == 0:
			say("There are no threads yet. Connect a machine, and start one in the console.")
			return nil
		}
		rows := [][]string{{"ID", "STATE", "MODE", "ENVIRONMENT", "TITLE"}}
		for _, t := range threads {
			rows = append(rows, []string{t.ID, t.state(), t.RuntimeMode, t.EnvironmentLabel, t.Title})
		}
		return printTable(rows)
	})
	gateway.addFlags(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (t listedThread) state() string {
	screen := thread.ScreenOf(t.Thread)
	if t.PendingApprovals+t.PendingUserInput > 0 {
		screen.State = "blocked: " + screen.Line2
	}
	if t.Stale {
		screen.State += " (offline)"
	}
	return screen.State
}

// threads lists every thread: those of laptops that are connected first, and then the most recently active.
func (c *client) threads(ctx context.Context) ([]listedThread, error) {
	all := []listedThread{}
	var listed struct{ Environments []environment.View }
	if err := c.call(ctx, http.MethodGet, "/v1/t3/environments?limit=1000", nil, &listed); err != nil {
		return nil, err
	}
	for _, env := range listed.Environments {
		var cursor wire.String
		for more := env.Health.Snapshot != nil; more; more = cursor != "" {
			var page threads.Snapshot
			if err := c.call(ctx, http.MethodGet, "/v1/t3/environments/"+env.ID+"/snapshot?limit=1000&cursor="+url.QueryEscape(string(cursor)), nil, &page); err != nil {
				return nil, err
			}
			for _, t := range page.Snapshot.Threads {
				all = append(all, listedThread{t, env.ID, env.Label, env.Simulated, page.Stale})
			}
			cursor = page.NextCursor
		}
		if env.Health.Snapshot == nil && env.ConnectorID != "" {
			note("%s has not shown its threads yet. %s", env.Label, env.Health.LastError)
		}
	}
	rank := map[bool]int{true: 1}
	slices.SortFunc(all, func(x, y listedThread) int {
		return cmp.Or(cmp.Compare(rank[x.Stale], rank[y.Stale]), cmp.Compare(y.UpdatedAt, x.UpdatedAt))
	})
	return all, nil
}
