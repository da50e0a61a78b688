package hosting

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/shared/clients/tailscale"
)

// sharePath notes a share that is ours to remove. It is written first, so that a crash cannot orphan one.
func (g *Gateway) sharePath() string { return filepath.Join(g.DataDir, "tailscale.json") }

// share opens the gateway to the tailnet, and returns its address there.
func (g *Gateway) share(ctx context.Context) (string, error) {
	share, exists, err := tailscale.Plan(ctx, g.URL)
	if err == nil && !exists {
		err = config.SaveJSON(g.sharePath(), share)
		if err == nil {
			err = share.Start(ctx)
		}
	}
	return share.URL(), err
}

// unshare removes our share, if there is one. If it cannot, the next start tries again.
func (g *Gateway) unshare(ctx context.Context) {
	share, err := config.ReadJSON[tailscale.Share](g.sharePath())
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err == nil {
		err = share.Stop(ctx)
	}
	if err == nil {
		err = os.Remove(g.sharePath())
	}
	if err != nil {
		cli.Note("Tailscale may still lead to this port; tailscale serve status shows whether it does. (%v)", err)
	}
}
