// Package tailscale shares a local port with the tailnet, through Tailscale's
// own command. It never uses Funnel, and changes nothing that others set up.
package tailscale

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const commandTimeout = 20 * time.Second

// What stands in the way, each with the next step.
var (
	ErrNotInstalled = errors.New(
		"there is no tailscale command on PATH, and no Tailscale app. Install it from https://tailscale.com/download, and Tailscale on your phone too",
	)
	ErrNotConnected = errors.New("this machine is not connected to a tailnet. Log in with: tailscale up")
	ErrNotApproved  = errors.New("this machine is waiting for your tailnet's admin. Approve it at https://login.tailscale.com/admin/machines")
	ErrNoHTTPS      = errors.New("your tailnet has no HTTPS certificates. Turn on MagicDNS and HTTPS at https://login.tailscale.com/admin/dns")
	ErrDenied       = errors.New("this user may not change Tailscale's settings. Allow it once with: sudo tailscale set --operator=$USER")
)

const running = "Running"

type status struct {
	BackendState string
	CertDomains  []string
	TailscaleIPs []string
	Self         struct{ DNSName string }
}

func (s status) name() string { return strings.TrimSuffix(s.Self.DNSName, ".") }

// readStatus fails unless this machine can serve HTTPS under its name in the tailnet.
func readStatus(ctx context.Context) (s status, err error) {
	err = read(ctx, &s, "status", "--json", "--peers=false")
	switch {
	case err != nil:
	case s.BackendState == "NeedsMachineAuth":
		err = ErrNotApproved
	case s.BackendState != running:
		err = ErrNotConnected
	case len(s.CertDomains) == 0 || s.Self.DNSName == "":
		err = ErrNoHTTPS
	}
	return s, err
}

func read(ctx context.Context, into any, args ...string) error {
	out, err := run(ctx, args...)
	if err == nil && json.Unmarshal(out, into) != nil {
		return fmt.Errorf("tailscale %s did not print the JSON that was expected. Update Tailscale", strings.Join(args, " "))
	}
	return err
}

// findCommand also looks inside the macOS app, which puts nothing on PATH unless it is asked to.
func findCommand() (string, error) {
	app := cmp.Or(os.Getenv("TAILSCALE_APP"), "/Applications/Tailscale.app")
	for _, name := range []string{"tailscale", filepath.Join(app, "Contents", "MacOS", "Tailscale")} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNotInstalled
}

func run(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	path, err := findCommand()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, path, args...)
	command.Env = append(os.Environ(), "TAILSCALE_BE_CLI=1") // or the macOS app may open its window instead
	command.WaitDelay = time.Second
	out, err := command.Output()
	said := string(out)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		said += string(exit.Stderr)
	}
	switch lower := strings.ToLower(said); {
	case err == nil:
		return out, nil
	case strings.Contains(lower, "access denied"):
		return nil, ErrDenied
	case strings.Contains(lower, "failed to connect to local"):
		return nil, fmt.Errorf("the Tailscale service does not answer. Start it, or its app: %.500s", strings.TrimSpace(said))
	default:
		return nil, fmt.Errorf("tailscale %s failed (%w): %.500s", strings.Join(args, " "), errors.Join(ctx.Err(), err), strings.TrimSpace(said))
	}
}
