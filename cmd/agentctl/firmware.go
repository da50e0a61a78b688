package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/cmd/agentctl/internal/hosting"
	"agentcontroller/shared/app"
)

func firmwareCommand() *cobra.Command {
	return group("firmware", "Prepare boards and publish firmware, as the factory", provisionCommand(), publishCommand())
}

// factoryFlags say which gateway a firmware command works on: a remote one, or the one whose data folder is here.
type factoryFlags struct {
	hosting.Storage
	remote apiclient.Client
}

func (f *factoryFlags) addFlags(command *cobra.Command) {
	addStorageFlags(command, &f.Storage)
	command.Flags().StringVar(&f.remote.Server, "server", "", "a remote gateway's address (default: the gateway of the data folder)")
	command.Flags().StringVar(&f.remote.Token, "token", "", "that gateway's factory token (default FACTORY_TOKEN)")
	command.Flags().BoolVar(&f.remote.AllowHTTP, "allow-http", false, "permit plain HTTP to a private address")
	command.MarkFlagsMutuallyExclusive("server", "data")
}

// server returns a client for the factory routes: of --server, or else of the
// server that has the data folder open. It is nil when there is neither.
func (f *factoryFlags) server(ctx context.Context) (*apiclient.Client, error) {
	if f.remote.Server == "" {
		return f.localServer(ctx)
	}
	if err := f.remote.FindServer("--server"); err != nil {
		return nil, err
	}
	f.remote.Token = strings.TrimSpace(cmp.Or(f.remote.Token, os.Getenv("FACTORY_TOKEN")))
	if f.remote.Token == "" {
		return nil, cli.Misuse("--server needs that gateway's factory token, in FACTORY_TOKEN or --token")
	}
	return &f.remote, nil
}

func (f *factoryFlags) localServer(ctx context.Context) (*apiclient.Client, error) {
	if f.remote.Token != "" {
		return nil, cli.Misuse("--token needs --server")
	}
	if err := f.MustExist(); err != nil {
		return nil, fmt.Errorf("%w, start a gateway with agentctl up, or name a remote one with --server", err)
	}
	operator, _ := config.ReadLogin(config.OperatorLoginPath(f.DataDir)) // without one, no server runs
	server := apiclient.Operator(operator)
	if operator.Server != "" && f.Platform == "embedded" {
		_, _ = server.Try(ctx, http.MethodGet, "/health", nil, new(any)) // a crash leaves the file behind
	}
	if !server.Reached() {
		return nil, ctx.Err()
	}
	return server, nil
}

// directly works on the data of a gateway that is not running.
func (f *factoryFlags) directly(ctx context.Context, work func(*app.App) error) error {
	gateway, release, err := f.OpenIdle(ctx)
	if err != nil {
		return err
	}
	return errors.Join(work(gateway), release())
}
