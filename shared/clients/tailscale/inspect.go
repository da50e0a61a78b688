package tailscale

import (
	"context"
	"errors"
	"fmt"
)

// Standing is how Tailscale stands towards one local address.
type Standing struct {
	Installed    bool
	BackendState string
	Name         string
	IPs          []string
	// ConfigRead is false when Tailscale would not say what it serves.
	ConfigRead bool
	// Share leads to the address, if one does. With Funnel the whole internet can use it.
	Share  *Share
	Funnel bool
	// Trouble is what stands in the way of a share.
	Trouble error
}

// Connected reports whether the machine is in a tailnet.
func (s Standing) Connected() bool { return s.BackendState == running }

// Inspect changes nothing.
func Inspect(ctx context.Context, target string) Standing {
	status, err := readStatus(ctx)
	s := Standing{Installed: !errors.Is(err, ErrNotInstalled), BackendState: status.BackendState, Name: status.name(), IPs: status.TailscaleIPs, Trouble: err}
	if !s.Connected() {
		return s
	}
	config, err := readConfig(ctx)
	s.ConfigRead = err == nil
	s.Trouble = errors.Join(s.Trouble, err)
	for _, port := range ports {
		if share := (Share{Name: s.Name, Port: port, Target: target}); config.has(share) && !s.Funnel {
			s.Share = &share
			s.Funnel = config.AllowFunnel[share.hostPort()]
		}
	}
	return s
}

// Open shares an address, unless that is done.
func Open(ctx context.Context, target string) error {
	share, exists, err := Plan(ctx, target)
	if err != nil || exists {
		return err
	}
	return share.Start(ctx)
}

// Close removes every share that leads to an address.
func Close(ctx context.Context, target string) error {
	for range ports {
		s := Inspect(ctx, target)
		switch {
		case s.Share == nil && s.ConfigRead:
			return nil
		case s.Share == nil:
			return s.Trouble
		case s.Funnel:
			return fmt.Errorf("a Funnel leads here, which the gateway did not set up. End it with: tailscale funnel --https=%s off", s.Share.Port)
		}
		if err := s.Share.Stop(ctx); err != nil {
			return err
		}
	}
	return nil
}
