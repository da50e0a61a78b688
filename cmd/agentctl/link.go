package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentcontroller/shared/app"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

func linkCommand() *cobra.Command {
	var data storage
	var request accounts.OperatorRequest
	var asJSON bool
	command := &cobra.Command{Use: "link", Short: "Print a link that signs one browser in, and its QR code", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		if err := data.mustExist(); err != nil {
			return err
		}
		issued, err := operate(ctx, data, "/v1/operator/sign-in-links", request, func(gateway *app.App) (accounts.IssuedLink, error) {
			s := gateway.Settings
			if s.PublicBaseURL == "" {
				note("No gateway is running here, so the link assumes its address. Set PUBLIC_BASE_URL if it is elsewhere.")
			}
			return gateway.Accounts.OperatorLink(ctx, request, cmp.Or(s.SharedURL(), localURL(new(reachFlags).listenAddr(s))))
		})
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(issued)
		default:
			return printLink(issued.URL)
		}
	})
	data.addFlags(command)
	addOperatorFlags(command, &request, &asJSON)
	return command
}

// invite prints a link for whoever runs the gateway.
func (h *host) invite(ctx context.Context, query string) error {
	issued, err := h.gateway.Accounts.CreateLink(ctx, h.owner, cmp.Or(h.gateway.Settings.SharedURL(), h.url))
	if ctx.Err() != nil {
		return nil //nolint:nilerr // it was told to stop
	} else if err != nil {
		return h.despiteFullDisk(err, "a sign-in link")
	}
	return printLink(issued.URL + query)
}

// printLink ends with the link, on a line of its own. It writes once, so that no log line can split the QR code.
func printLink(link string) error {
	drawing, err := drawQR(link, term.IsTerminal(int(os.Stdout.Fd())))
	if err != nil {
		return err
	}
	advice := fmt.Sprintf("Open this link to sign in. It works once, for %.0f minutes; agentctl token link makes another.\n", account.LinkLife.Minutes())
	if httpapi.ReachOf(link) == httpapi.Loopback {
		advice += "It opens on this machine only. For a phone, start the gateway with --lan or --tailscale.\n"
	}
	_, err = fmt.Fprintf(os.Stdout, "\n%s%s%s\n", advice, drawing, oneLine(link))
	return err
}
