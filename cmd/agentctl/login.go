package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/wire"
)

const (
	loginPollEvery = time.Second
	// loginPatience outlasts a login, for a gateway that never says so.
	loginPatience = 15 * time.Minute
)

type loginFlags struct {
	accounts.LoginRequest
	allowHTTP bool
}

func loginCommand() *cobra.Command {
	var f loginFlags
	command := &cobra.Command{
		Use: "login [URL]", Short: "Get a token for this terminal, by confirming a code in the console", Args: cobra.MaximumNArgs(1),
		Long: "Get a token for this terminal, by confirming a code in the console.\n" +
			"With no URL it asks the gateway that the other commands use. They use the token until agentctl logout.",
		RunE: action(f.run),
	}
	command.Flags().StringSliceVar(&f.Scopes, "scopes", []string{"read", "send", "approve"}, "what the token may do; admin is the fourth")
	command.Flags().StringVar((*string)(&f.Label), "label", "", "a name for the token (default: this machine's)")
	command.Flags().BoolVar(&f.allowHTTP, "allow-http", false, "permit plain HTTP to a private address")
	return command
}

func (f *loginFlags) run(ctx context.Context, args []string) error {
	if _, err := account.ParseScopes(f.Scopes); err != nil {
		return usageError{err}
	}
	gateway := client{login: login{Server: strings.Join(args, "")}, allowHTTP: f.allowHTTP}
	if err := gateway.findServer("the gateway's URL"); err != nil {
		return err
	}
	machine, _ := os.Hostname() // the label is only a reminder
	f.Label = wire.String(f.Label.Or("Command line on " + cmp.Or(machine, "a machine")))
	var started accounts.StartedLogin
	if err := gateway.call(ctx, http.MethodPost, "/v1/logins", f.LoginRequest, &started); err != nil {
		return err
	}
	say("In a browser that is signed in, open %s\nand type this code: %s", oneLine(started.URL), oneLine(started.Login.UserCode))
	if err := gateway.awaitVerdict(ctx, started); err != nil {
		return err
	}
	earlier, earlierErr := readLogin(userLoginPath())
	if err := (login{Server: gateway.Server, Token: started.Secret}).save(userLoginPath()); err != nil {
		return err
	}
	say("Logged in to %s with the scopes %v.", gateway.Server, started.Login.Scopes)
	note("The token is in %s. An agent that runs as you can read that file, and do all that the token can.\nWhen you are done, run: agentctl logout", userLoginPath())
	if earlierErr == nil {
		if err := earlier.revoke(ctx); err != nil {
			note("The token of your earlier login is forgotten, but still works. Revoke it in the console's Settings. (%v)", err)
		}
	}
	return nil
}

func (c *client) awaitVerdict(ctx context.Context, started accounts.StartedLogin) error {
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	path := "/v1/logins/" + url.PathEscape(started.Login.UserCode) + "/poll"
	for started.Login.Status == account.LoginPending {
		select {
		case <-time.After(loginPollEvery):
		case <-ctx.Done():
			return errors.New("stopped waiting. Nothing was saved")
		}
		if err := c.call(ctx, http.MethodPost, path, accounts.SecretRequest{Secret: wire.String(started.Secret)}, &started); err != nil && ctx.Err() == nil {
			return err
		}
	}
	if started.Login.Status != account.LoginConfirmed {
		return fmt.Errorf("the login was %s. Nothing was saved", started.Login.Status)
	}
	return nil
}

func logoutCommand() *cobra.Command {
	var forceLocal bool
	command := &cobra.Command{Use: "logout", Short: "Revoke and forget the token of agentctl login", Args: cobra.NoArgs}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		saved, err := readLogin(userLoginPath())
		if errors.Is(err, fs.ErrNotExist) {
			say("You are not logged in.")
			return nil
		}
		if err == nil {
			err = saved.revoke(ctx)
		}
		if err != nil && !forceLocal {
			return fmt.Errorf("the token could not be revoked: %w\nTry again, or forget it anyway with --force-local", err)
		} else if err != nil {
			note("The token was not revoked. Revoke it in the console's Settings.")
		}
		err = os.Remove(userLoginPath())
		if err == nil {
			say("Logged out.")
		}
		return err
	})
	command.Flags().BoolVar(&forceLocal, "force-local", false, "forget the token even if the gateway cannot be told")
	return command
}

// revoke succeeds too when the gateway does not know the token.
func (l login) revoke(ctx context.Context) error {
	gateway := client{login: login{Server: l.Server}}
	err := gateway.call(ctx, http.MethodPost, "/v1/tokens/revoke", accounts.SecretRequest{Secret: wire.String(l.Token)}, new(struct{}))
	if refusal, _ := fault.As(err); refusal != nil && refusal.Code == "not_found" {
		return nil
	}
	return err
}
