package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/doctor"
	"agentcontroller/connector"
)

func doctorCommand() *cobra.Command {
	return reportCommand(
		"doctor",
		"Test each part of the connector's set-up, changing nothing",
		func(ctx context.Context, folder connector.Folder, state connector.State, asJSON bool) (err error) {
			report := doctor.Examine(ctx, state, new(t3Flags).options(folder))
			if asJSON {
				err = cli.PrintJSON(report)
			} else {
				var rows [][]string
				for _, c := range report.Checks {
					rows = append(rows, []string{c.Verdict(), c.ID, c.Detail})
				}
				err = cli.PrintTable(rows)
			}
			if !report.Healthy {
				return errors.New("some checks failed")
			}
			return err
		},
	)
}
