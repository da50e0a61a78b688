package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/selfupdate"
	"agentcontroller/connector"
	"agentcontroller/infra/release"
)

type updateFlags struct {
	gateway              apiclient.Client
	folder               connector.Folder
	check, force, asJSON bool
}

type updateReport struct {
	Installed string `json:"installed"`
	Offered   string `json:"offered"`
	// Current is true when this program was already the one on offer.
	Current bool `json:"current"`
	Updated bool `json:"updated"`
}

func updateCommand() *cobra.Command {
	var f updateFlags
	command := &cobra.Command{Use: "update", Short: "Replace this program with the release that your gateway offers", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		report, err := f.run(ctx)
		switch {
		case err != nil:
			return err
		case f.asJSON:
			return cli.PrintJSON(report)
		case report.Current:
			cli.Say("agentctl %s is the release that %s offers.", report.Installed, f.gateway.Server)
		case report.Updated:
			cli.Say(
				"Updated agentctl from %s to %s. A gateway or connector that you started by hand stays the old one until you restart it.",
				report.Installed,
				report.Offered,
			)
		default:
			cli.Say("This is agentctl %s, and %s offers %s.", report.Installed, f.gateway.Server, report.Offered)
		}
		return nil
	})
	command.Flags().StringVar(&f.gateway.Server, "server", "", "the gateway's address (default: the connector's, or else the CLI's)")
	command.Flags().BoolVar(&f.gateway.AllowHTTP, "allow-http", false, "permit plain HTTP to a private address")
	command.Flags().BoolVar(&f.check, "check", false, "only say what is offered")
	command.Flags().BoolVar(&f.force, "force", false, "install it even if it is older than this one")
	command.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	addStateDirFlag(command, &f.folder)
	return command
}

func (f *updateFlags) run(ctx context.Context) (report updateReport, err error) {
	state, _ := f.folder.Load() // a state that this release cannot read is a reason to update
	f.gateway.Server = cmp.Or(f.gateway.Server, state.Server)
	if err := f.gateway.FindServer("--server"); err != nil {
		return report, err
	}
	offered, archive, err := selfupdate.Offer(ctx, f.gateway.Server)
	if err != nil {
		return report, err
	}
	path, running, err := selfupdate.OwnProgram()
	report = updateReport{Installed: version(), Offered: offered, Current: release.Checksum(running) == archive.ProgramSHA256}
	if err != nil || f.check {
		return report, err
	}
	if !report.Current {
		if selfupdate.Older(offered, report.Installed) && !f.force {
			return report, fmt.Errorf("%s offers %s, which is older than this %s. To go back to it, add --force", f.gateway.Server, offered, report.Installed)
		}
		if err := selfupdate.Install(ctx, f.gateway.Server, archive, path); err != nil {
			return report, fmt.Errorf("nothing was changed: %w", err)
		}
		report.Updated = true
	}
	return report, f.updateService(ctx, archive)
}

// updateService replaces the service's own copy, also when an earlier update was cut off before it.
func (f *updateFlags) updateService(ctx context.Context, archive release.Archive) error {
	s, err := serviceOf(f.folder)
	if err != nil || !s.Installed() {
		return nil //nolint:nilerr // a system without services has none to update
	}
	if pinned, _ := os.ReadFile(s.Program()); release.Checksum(pinned) == archive.ProgramSHA256 {
		return nil
	}
	path, _, err := selfupdate.OwnProgram()
	wasRunning := f.folder.Running()
	if err == nil {
		err = s.halt(ctx)
	}
	if err == nil {
		err = s.Pin(path)
	}
	if wasRunning {
		err = errors.Join(err, s.Start(ctx))
	}
	if err != nil {
		return fmt.Errorf("agentctl is current, but its service is not: %w. Run agentctl update again", err)
	}
	cli.Note("The service has the new program too.")
	return nil
}
