package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"agentcontroller/shared/clients/tailscale"
)

// sharePath notes a share that is ours to remove. It is written first, so that a crash cannot orphan one.
func (h *host) sharePath() string { return filepath.Join(h.dataDir, "tailscale.json") }

// share opens the gateway to the tailnet, and returns its address there.
func (h *host) share(ctx context.Context) (string, error) {
	share, exists, err := tailscale.Plan(ctx, h.url)
	if err == nil && !exists {
		err = saveJSON(h.sharePath(), share)
		if err == nil {
			err = share.Start(ctx)
		}
	}
	return share.URL(), err
}

// unshare removes our share, if there is one. If it cannot, the next start tries again.
func (h *host) unshare(ctx context.Context) {
	share, err := readJSON[tailscale.Share](h.sharePath())
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err == nil {
		err = share.Stop(ctx)
	}
	if err == nil {
		err = os.Remove(h.sharePath())
	}
	if err != nil {
		note("Tailscale may still lead to this port; tailscale serve status shows whether it does. (%v)", err)
	}
}
