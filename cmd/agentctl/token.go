package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/cmd/agentctl/internal/hosting"
	"agentcontroller/shared/app"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/wire"
)

func tokenCommand() *cobra.Command {
	var create accounts.TokenOperation
	creating := tokenAction("create", "Make an API token, and print its secret", cobra.NoArgs, &create)
	creating.Flags().StringSliceVar(&create.Scopes, "scopes", []string{"read", "send", "approve", "admin"}, "what the token may do")
	creating.Flags().StringVar((*string)(&create.Label), "label", "", "a name for the token")
	return group("token", "Manage tokens and sign-in links, as whoever can read the data folder", creating, linkCommand(),
		tokenAction("list", "List API tokens and sessions", cobra.NoArgs, new(accounts.TokenOperation)),
		tokenAction("revoke ID", "Revoke an API token or a session", cobra.ExactArgs(1), new(accounts.TokenOperation)))
}

func tokenAction(use, short string, args cobra.PositionalArgs, operation *accounts.TokenOperation) *cobra.Command {
	var data hosting.Storage
	var asJSON bool
	command := &cobra.Command{Use: use, Short: short, Args: args}
	command.RunE = action(func(ctx context.Context, args []string) error {
		operation.Action = command.Name()
		operation.TokenID = wire.String(strings.TrimSpace(strings.Join(args, "")))
		if _, err := account.ParseScopes(operation.Scopes); err != nil && operation.Action == "create" {
			return cli.Misuse("%w", err)
		}
		if err := data.MustExist(); err != nil && operation.Action != "create" {
			return err
		}
		outcome, err := operate(ctx, data, "/v1/operator/tokens", operation, func(gateway *app.App) (accounts.TokenOutcome, error) {
			return gateway.Accounts.OperateTokens(ctx, *operation)
		})
		switch {
		case err != nil:
			return err
		case asJSON:
			return cli.PrintJSON(outcome)
		case outcome.Secret != "":
			cli.Note("Made token %s with the scopes %v. Its secret is shown only this once:", outcome.Tokens[0].ID, outcome.Tokens[0].Scopes)
			cli.Say("%s", outcome.Secret)
			return nil
		}
		rows := [][]string{{"ID", "STATE", "SCOPES", "LABEL"}}
		for _, t := range outcome.Tokens {
			rows = append(rows, []string{t.ID, tokenState(t), fmt.Sprint(t.Scopes), t.Label})
		}
		return cli.PrintTable(rows)
	})
	addStorageFlags(command, &data)
	addOperatorFlags(command, &operation.OperatorRequest, &asJSON)
	return command
}

func addOperatorFlags(command *cobra.Command, request *accounts.OperatorRequest, asJSON *bool) {
	command.Flags().StringVar((*string)(&request.User), "user", account.DefaultSubject, "the account's id, verified address or local name")
	command.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

func tokenState(t account.Token) string {
	switch {
	case !t.RevokedAt.IsZero():
		return "revoked"
	case !t.Live(wire.At(time.Now())):
		return "lapsed"
	default:
		return "active"
	}
}

// operate posts a request to the server that has the data open, or else works on the data directly.
func operate[Out any](ctx context.Context, s hosting.Storage, path string, request any, directly func(*app.App) (Out, error)) (outcome Out, err error) {
	if operator, err := config.ReadLogin(config.OperatorLoginPath(s.DataDir)); err == nil && s.Platform == "embedded" {
		server := apiclient.Operator(operator)
		if _, err := server.Try(ctx, http.MethodPost, path, request, &outcome); server.Reached() {
			return outcome, err
		}
	}
	gateway, release, err := s.OpenIdle(ctx)
	if err != nil {
		return outcome, err
	}
	outcome, err = directly(gateway)
	return outcome, errors.Join(err, release())
}
