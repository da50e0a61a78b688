package main

import (
	"context"
	"net"
	"path/filepath"

	"github.com/jonboulle/clockwork"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/connector"
	"agentcontroller/connector/host/t3/sim"
)

func simulateCommand() *cobra.Command {
	return group("simulate", "Run a stand-in, for demos and tests", simulateT3Command(), simulateDeviceCommand())
}

// simulatedTools gives the scripted agent what agentctl mcp --thread would.
func simulatedTools(folder func() connector.Folder) func(threadID string) *mcp.Server {
	return func(threadID string) *mcp.Server { return agentServer(folder, threadID) }
}

func simulateT3Command() *cobra.Command {
	simulation := sim.Config{Clock: clockwork.NewRealClock()}
	var addr string
	command := &cobra.Command{Use: "t3", Short: "Run a simulated T3 Code", Long: "Run a simulated T3 Code.\n\n" + sim.Script, Args: cobra.NoArgs}
	var folder connector.Folder
	addStateDirFlag(command, &folder)
	simulation.Tools = simulatedTools(func() connector.Folder { return folderInUse(command, folder) })
	run := func(ctx context.Context, addr string) error {
		if simulation.Protocol != 1 && simulation.Protocol != 2 {
			return cli.Misuse("--protocol must be 1 or 2")
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		defer listener.Close()
		server, err := sim.Open(simulation)
		if err != nil {
			return err
		}
		credential, err := sim.NewPairing(simulation.BaseDir)
		if err != nil {
			return err
		}
		cli.Say("A simulated T3 Code, protocol %d, is at http://%s\nToken: %s", simulation.Protocol, listener.Addr(), credential)
		return server.Serve(ctx, listener)
	}
	command.RunE = action(func(ctx context.Context, _ []string) error { return run(ctx, addr) })
	command.PersistentFlags().StringVar(&simulation.BaseDir, "base-dir", filepath.Join(config.Dir(), "simulated-t3"), "the folder that keeps its history")
	command.Flags().StringVar(&addr, "addr", "127.0.0.1:0", "the address to listen on")
	command.PersistentFlags().IntVar(&simulation.Protocol, "protocol", 2, "the protocol that it speaks: 1 or 2")

	// These words and flags are T3's own, so that a script around this command can serve as --t3-bin.
	var host, port string
	serve := &cobra.Command{Use: "serve", Short: "Stand in for t3 serve", Args: cobra.NoArgs}
	serve.RunE = action(func(ctx context.Context, _ []string) error { return run(ctx, net.JoinHostPort(host, port)) })
	serve.Flags().StringVar(&host, "host", "127.0.0.1", "the address to listen on")
	serve.Flags().StringVar(&port, "port", "0", "the port to listen on")
	var asJSON bool
	create := &cobra.Command{Use: "create", Short: "Make a one-use pairing token", Args: cobra.NoArgs}
	create.RunE = action(func(context.Context, []string) error {
		credential, err := sim.NewPairing(simulation.BaseDir)
		if err == nil && asJSON {
			return cli.PrintJSON(map[string]string{"credential": credential})
		} else if err == nil {
			cli.Say("Token: %s", credential)
		}
		return err
	})
	create.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	create.Flags().String("label", "", "accepted, as T3 Code does, and not used")
	command.AddCommand(serve, group("auth", "Stand in for t3 auth", group("pairing", "Stand in for t3 auth pairing", create)))
	return command
}
