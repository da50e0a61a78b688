package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/connector"
)

func rotateCommand() *cobra.Command {
	var folder connector.Folder
	var server, code string
	var yes bool
	command := &cobra.Command{
		Use: "rotate", Short: "Replace this machine's connector secret", Args: cobra.NoArgs,
		Long: "Replace this machine's connector secret. A running connector goes on with the new one.\nWith no code, finish a rotation that was cut short.",
	}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		folder = folderInUse(command, folder)
		state, err := folder.Load()
		if err == nil && server != "" {
			server, err = apiclient.CleanURL("--server", server)
		}
		code = strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(code, "-", " ")), ""))
		switch {
		case err != nil:
			return err
		case state.Secret == "":
			return connector.ErrNotEnrolled
		case server != "" && server != state.Server:
			// A pasted command must not be able to send the secret elsewhere.
			return fmt.Errorf("this machine is connected to %s, not %s. If both are the same gateway, leave out --server", state.Server, server)
		case code != "" && !yes && !cli.Confirm(ctx, "Replace this connector's secret at "+state.Server+"?"):
			return errNotConfirmed
		}
		err = folder.Rotate(ctx, code)
		if errors.Is(err, connector.ErrNoRotation) {
			cli.Say("No rotation is under way. To start one, add --code with a rotation code from the gateway.")
			return nil
		} else if err == nil {
			cli.Say("The connector has a new secret, and the old one no longer works.")
		}
		return err
	})
	addStateDirFlag(command, &folder)
	command.Flags().StringVar(&code, "code", "", "a rotation code from the gateway")
	command.Flags().StringVar(&server, "server", "", "the gateway that made the code, which must be this machine's")
	command.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return command
}
