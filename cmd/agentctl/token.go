package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentcontroller/shared/account"
	"agentcontroller/shared/app"
	"agentcontroller/shared/platform/boltdb"
	"agentcontroller/shared/wire"
)

func tokenCommand() *cobra.Command {
	var create app.TokenOperation
	creating := tokenAction("create", "Make an API token, and print its secret", cobra.NoArgs, &create)
	creating.Flags().StringSliceVar(&create.Scopes, "scopes", []string{"read", "send", "approve", "admin"}, "what the token may do")
	creating.Flags().StringVar((*string)(&create.Label), "label", "", "a name for the token")
	return group("token", "Manage API tokens, as whoever can read the data folder", creating,
		tokenAction("list", "List API tokens", cobra.NoArgs, new(app.TokenOperation)),
		tokenAction("revoke ID", "Revoke an API token", cobra.ExactArgs(1), new(app.TokenOperation)))
}

func tokenAction(use, short string, args cobra.PositionalArgs, operation *app.TokenOperation) *cobra.Command {
	var data storage
	var asJSON bool
	command := &cobra.Command{Use: use, Short: short, Args: args}
	command.RunE = action(func(ctx context.Context, args []string) error {
		operation.Action, operation.TokenID = command.Name(), wire.String(strings.TrimSpace(strings.Join(args, "")))
		if _, err := account.ParseScopes(operation.Scopes); err != nil && operation.Action == "create" {
			return usageError{err}
		}
		outcome, err := data.operate(ctx, *operation)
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
			rows = append(rows, []string{t.ID, map[bool]string{true: "active", false: "revoked"}[t.RevokedAt.IsZero()], fmt.Sprint(t.Scopes), t.Label})
		}
		return printTable(rows)
	})
	data.addFlags(command)
	command.Flags().StringVar((*string)(&operation.User), "user", account.DefaultSubject, "the account's local name")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// operate works on the data directly, or through the server that has it open.
func (s *storage) operate(ctx context.Context, operation app.TokenOperation) (outcome app.TokenOutcome, err error) {
	if _, err := os.Stat(s.dataDir); err != nil && s.platform == "embedded" && operation.Action != "create" {
		return outcome, fmt.Errorf("there is no data folder at %s. Name it with --data", s.dataDir)
	}
	if operator, err := readLogin(operatorLoginPath(s.dataDir)); err == nil && s.platform == "embedded" {
		server := client{login: operator, scheme: "Operator"}
		if _, err := server.try(ctx, http.MethodPost, "/v1/operator/tokens", operation, &outcome); server.reached {
			return outcome, err
		}
	}
	gateway, release, err := s.open(ctx)
	if errors.Is(err, boltdb.ErrInUse) {
		return outcome, fmt.Errorf("a server has %s open, but does not answer. Try again in a moment", s.dataDir)
	}
	if err != nil {
		return outcome, err
	}
	outcome, err = gateway.OperateTokens(ctx, operation)
	return outcome, errors.Join(err, release())
}
