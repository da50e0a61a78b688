package tailscale

import (
	"context"
	"fmt"
	"strings"
)

// ports are tried in order, so that another program can keep the usual one.
var ports = []string{"443", "8443", "10000"}

// Share is an HTTPS port in the tailnet that leads to a local address.
type Share struct {
	Name   string `json:"name"`
	Port   string `json:"port"`
	Target string `json:"target"`
}

// URL is the share's address.
func (s Share) URL() string { return "https://" + strings.TrimSuffix(s.hostPort(), ":443") }

func (s Share) hostPort() string { return s.Name + ":" + s.Port }

// serveConfig is the part of Tailscale's that says what is taken.
type serveConfig struct {
	TCP map[string]struct{}
	Web map[string]struct {
		Handlers map[string]struct{ Proxy string }
	}
	AllowFunnel map[string]bool
	// Foreground holds what runs in other terminals.
	Foreground map[string]serveConfig
}

func readConfig(ctx context.Context) (config serveConfig, err error) {
	err = read(ctx, &config, "serve", "status", "--json")
	return config, err
}

func (c serveConfig) has(s Share) bool { return c.Web[s.hostPort()].Handlers["/"].Proxy == s.Target }

func (c serveConfig) takes(s Share) bool {
	_, taken := c.TCP[s.Port]
	for _, other := range c.Foreground {
		taken = taken || other.takes(s)
	}
	return taken || c.AllowFunnel[s.hostPort()]
}

// Plan finds the share that already leads to target, or else a free port for one.
func Plan(ctx context.Context, target string) (share Share, exists bool, err error) {
	status, err := readStatus(ctx)
	if err != nil {
		return share, false, err
	}
	config, err := readConfig(ctx)
	if err != nil {
		return share, false, err
	}
	for _, port := range ports {
		switch candidate := (Share{Name: status.name(), Port: port, Target: target}); {
		case config.has(candidate) && config.AllowFunnel[candidate.hostPort()]:
			return share, false, fmt.Errorf(
				"a Funnel already opens %s to the whole internet, as %s. End it with: tailscale funnel --https=%s off",
				target,
				candidate.URL(),
				port,
			)
		case config.has(candidate):
			return candidate, true, nil
		case share.Port == "" && !config.takes(candidate):
			share = candidate
		}
	}
	if share.Port == "" {
		err = fmt.Errorf(
			"ports %s of this machine in the tailnet all serve something else. Free one; tailscale serve status lists them",
			strings.Join(ports, ", "),
		)
	}
	return share, false, err
}

// Start sets the share up. It lasts until Stop, even across restarts of the machine.
func (s Share) Start(ctx context.Context) error {
	said, err := run(ctx, "serve", "--bg", "--https="+s.Port, s.Target)
	if err != nil {
		return err
	}
	// The command also succeeds when all it did was to say what the tailnet's admin must turn on.
	config, err := readConfig(ctx)
	if err == nil && !config.has(s) {
		return fmt.Errorf("tailscale serve set nothing up: %.500s", strings.TrimSpace(string(said)))
	}
	return err
}

// Stop removes the share, unless it is gone or now leads elsewhere. Other paths on its port stay.
func (s Share) Stop(ctx context.Context) error {
	config, err := readConfig(ctx)
	if err == nil && config.has(s) {
		_, err = run(ctx, "serve", "--https="+s.Port, "--set-path=/", "off")
	}
	return err
}
