package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentcontroller/connector"
	"agentcontroller/shared/httpapi"
)

func addStateDirFlag(command *cobra.Command, folder *connector.Folder) {
	command.Flags().StringVar((*string)(folder), "state-dir", configDir(), "the connector's state folder")
}

type connectFlags struct {
	folder                   connector.Folder
	t3                       t3Flags
	server, code, label      string
	allowHTTP, replace, once bool
}

func connectCommand() *cobra.Command {
	var f connectFlags
	command := &cobra.Command{
		Use: "connect", Short: "Connect the T3 Code on this machine to a gateway", Args: cobra.NoArgs,
		Long: "Connect the T3 Code on this machine to a gateway.\nThe first run needs --server and --code. Later runs need no flag.",
		RunE: action(func(ctx context.Context, _ []string) error { return f.run(ctx) }),
	}
	addStateDirFlag(command, &f.folder)
	f.t3.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&f.server, "server", "", "the gateway's address")
	flags.StringVar(&f.code, "code", "", "a connect code from the gateway")
	flags.StringVar(&f.label, "label", "", "a name for this connector (default: the machine's)")
	flags.BoolVar(&f.allowHTTP, "allow-http", false, "permit plain HTTP to a private address")
	flags.BoolVar(&f.replace, "replace", false, "use a new code on a machine that is already connected")
	flags.BoolVar(&f.once, "once", false, "quit as soon as the gateway has answered")
	return command
}

func (f *connectFlags) run(ctx context.Context) error {
	state, err := f.t3.load(f.folder)
	if err != nil {
		return err
	}
	if err := f.check(state); err != nil {
		return err
	}
	options := f.t3.options(f.folder)
	// T3 is reached first, so that a mistake there does not spend the code.
	if err := reachT3(ctx, &state, options, f.code == ""); err != nil {
		return err
	}
	if f.code == "" {
		state.Server = cmp.Or(f.server, state.Server)
	}
	if err := f.folder.Save(state); err != nil {
		return err
	}
	if f.code != "" {
		machine, _ := os.Hostname() // the gateway has a default
		if err := connector.Enrol(ctx, &state, f.server, f.code, cmp.Or(f.label, machine), options); err != nil {
			return err
		}
		say("Enrolled with %s as environment %s", state.Server, state.EnvironmentID)
	}
	if options.PairingToken != "" && f.folder.Running() {
		say("Paired. The connector that is already running will use the new token.")
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options.OnChange = func(now connector.Runtime) {
		if f.once && now.Linked {
			cancel()
		}
	}
	return connector.Run(ctx, options)
}

func (f *connectFlags) check(state connector.State) (err error) {
	switch enrolled := state.Secret != ""; {
	case f.code == "" && !enrolled:
		return usageError{connector.ErrNotEnrolled}
	case f.code != "" && enrolled && !f.replace:
		return fmt.Errorf("this machine is already connected to %s. Run agentctl connect with no code, or add --replace", state.Server)
	case f.code != "" && f.folder.Running():
		return errors.New("a connector is running on this state folder. Stop it first")
	case f.server != "":
		f.server, err = checkServer(f.server, f.allowHTTP)
		return err
	case f.code != "" && !enrolled:
		return misuse("--code needs --server")
	default:
		f.server = state.Server
		return nil
	}
}

// checkServer refuses an address that would carry a credential in the clear over a network.
func checkServer(typed string, allowHTTP bool) (string, error) {
	server, err := cleanURL("--server", typed)
	if err != nil {
		return "", err
	}
	switch address, _ := url.Parse(server); {
	case address.Scheme == "https" || httpapi.IsLoopbackHost(address.Host):
		return server, nil
	case !isPrivate(address.Hostname()):
		return "", misuse("%s is a public address, so it must start with https://", server)
	case !allowHTTP:
		return "", misuse("%s is not encrypted. Use https://, or add --allow-http if you trust the network", server)
	default:
		return server, nil
	}
}

func isPrivate(host string) bool {
	tailnet := netip.MustParsePrefix("100.64.0.0/10")
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsPrivate() || addr.IsLinkLocalUnicast() || tailnet.Contains(addr)
	}
	suffix := host[strings.LastIndex(host, ".")+1:]
	return suffix == host || suffix == "local" || suffix == "lan" || suffix == "internal" || strings.HasSuffix(host, ".ts.net")
}

func disconnectCommand() *cobra.Command {
	var folder connector.Folder
	var revoke, force, yes bool
	command := &cobra.Command{Use: "disconnect", Short: "Revoke this machine's connector and delete its state", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		state, err := folder.Load()
		switch {
		case err != nil:
			return err
		case state.Secret == "":
			say("This machine is not connected.")
			return nil
		case !yes && !strings.HasPrefix(strings.ToLower(ask(ctx, "Disconnect from "+state.Server+"? [y/N] ")), "y"):
			return errors.New("nothing was changed. Add --yes to go ahead without being asked")
		}
		if revoke || !force {
			if err := state.Revoke(ctx); err != nil && !force {
				return fmt.Errorf("nothing was deleted, because the gateway did not revoke the connector: %w. Try again, or add --force-local", err)
			} else if err == nil {
				say("The gateway has revoked this connector.")
			} else {
				note("The gateway still accepts this connector's credential: %v", err)
			}
		}
		if err := folder.Forget(); err != nil {
			return err
		}
		say("The connector's state is deleted.")
		return nil
	})
	addStateDirFlag(command, &folder)
	command.Flags().BoolVar(&revoke, "revoke-cloud", false, "revoke the credential at the gateway (the default, unless --force-local is alone)")
	command.Flags().BoolVar(&force, "force-local", false, "delete the local state even if the credential is not revoked")
	command.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return command
}
