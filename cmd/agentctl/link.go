package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/hosting"
	"agentcontroller/shared/app"
	"agentcontroller/shared/feature/accounts"
)

func linkCommand() *cobra.Command {
	var data hosting.Storage
	var request accounts.OperatorRequest
	var asJSON bool
	command := &cobra.Command{Use: "link", Short: "Print a link that signs one browser in, and its QR code", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		if err := data.MustExist(); err != nil {
			return err
		}
		issued, err := operate(ctx, data, "/v1/operator/sign-in-links", request, func(gateway *app.App) (accounts.IssuedLink, error) {
			s := gateway.Settings
			if s.PublicBaseURL == "" {
				cli.Note("No gateway is running here, so the link assumes its address. Set PUBLIC_BASE_URL if it is elsewhere.")
			}
			return gateway.Accounts.OperatorLink(ctx, request, cmp.Or(s.SharedURL(), hosting.UsualURL(s)))
		})
		switch {
		case err != nil:
			return err
		case asJSON:
			return cli.PrintJSON(issued)
		default:
			return hosting.PrintLink(issued.URL)
		}
	})
	addStorageFlags(command, &data)
	addOperatorFlags(command, &request, &asJSON)
	return command
}
