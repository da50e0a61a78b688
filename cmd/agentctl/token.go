package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/shared/app"
	"agentcontroller/shared/app/wiring"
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
	var data storage
	var asJSON bool
	command := &cobra.Command{Use: use, Short: short, Args: args}
	command.RunE = action(func(ctx context.Context, args []string) error {
		operation.Action = command.Name()
		operation.TokenID = wire.String(strings.TrimSpace(strings.Join(args, "")))
		if _, err := account.ParseScopes(operation.Scopes); err != nil && operation.Action == "create" {
			return usageError{err}
		}
		if err := data.mustExist(); err != nil && operation.Action != "create" {
			return err
		}
		outcome, err := operate(ctx, data, "/v1/operator/tokens", operation, func(gateway *app.App) (accounts.TokenOutcome, error) {
			return gateway.Accounts.OperateTokens(ctx, *operation)
		})
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(outcome)
		case outcome.Secret != "":
			note("Made token %s with the scopes %v. Its secret is shown only this once:", outcome.Tokens[0].ID, outcome.Tokens[0].Scopes)
			say("%s", outcome.Secret)
			return nil
		}
		rows := [][]string{{"ID", "STATE", "SCOPES", "LABEL"}}
		for _, t := range outcome.Tokens {
			rows = append(rows, []string{t.ID, tokenState(t), fmt.Sprint(t.Scopes), t.Label})
		}
		return printTable(rows)
	})
	data.addFlags(command)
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

// mustExist keeps a mistyped --data from making an empty gateway.
func (s *storage) mustExist() error {
	if _, err := os.Stat(s.dataDir); err != nil && s.platform == "embedded" {
		return fmt.Errorf("there is no data folder at %s. Name it with --data", s.dataDir)
	}
	return nil
}

// operate posts a request to the server that has the data open, or else works on the data directly.
func operate[Out any](ctx context.Context, s storage, path string, request any, directly func(*app.App) (Out, error)) (outcome Out, err error) {
	if operator, err := readLogin(operatorLoginPath(s.dataDir)); err == nil && s.platform == "embedded" {
		server := client{login: operator, scheme: "Operator"}
		if _, err := server.try(ctx, http.MethodPost, path, request, &outcome); server.reached {
			return outcome, err
		}
	}
	gateway, release, err := s.openIdle(ctx)
	if err != nil {
		return outcome, err
	}
	outcome, err = directly(gateway)
	return outcome, errors.Join(err, release())
}

// openIdle opens data for which no server has answered.
func (s *storage) openIdle(ctx context.Context) (*app.App, func() error, error) {
	gateway, release, err := s.open(ctx)
	if errors.Is(err, wiring.ErrInUse) {
		err = fmt.Errorf("a server has %s open, but does not answer. Try again in a moment", s.dataDir)
	}
	return gateway, release, err
}
