// Package direct pairs with the T3 Code of each direct environment, and runs a connector for
// it inside the gateway's process.
package direct

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agentcontroller/connector"
	"agentcontroller/connector/host/t3/access"
	"agentcontroller/connector/link"
	"agentcontroller/shared/app"
	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/protocol"
)

// directRecheck is how soon a connector that ended by itself is started again, or cleared away.
const directRecheck = 15 * time.Second

// Host runs a connector for each direct environment. They dial the gateway like any other.
type Host struct {
	gateway *app.App
	url     string
	// dir holds a state folder for each environment. T3's token is in none of them.
	dir     string
	changed chan struct{}
	running map[string]directConnector
}

type directConnector struct {
	link machines.DirectLink
	// life ends once the connector has let go of its folder.
	life context.Context
	stop func()
}

// NewHost is for a gateway that this machine reaches at url.
func NewHost(gateway *app.App, url, dataDir string) *Host {
	return &Host{gateway: gateway, url: url, dir: filepath.Join(dataDir, "direct"), changed: make(chan struct{}, 1), running: map[string]directConnector{}}
}

// Changed implements machines.DirectHost.
func (d *Host) Changed() {
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// Pair implements machines.DirectHost.
func (d *Host) Pair(ctx context.Context, offer machines.DirectOffer) (machines.DirectOffer, error) {
	server := access.Server{URL: offer.BaseURL}
	descriptor, err := server.Describe(ctx)
	switch {
	case err != nil && offer.AccessToken != "":
		return offer, nil // T3 may be started later; until then the environment's health says what is wrong
	case err != nil:
		return offer, pairingFailed(err)
	case offer.T3ID != "" && offer.T3ID != descriptor.EnvironmentID:
		return offer, fault.New(
			fault.Conflict,
			"different_t3",
			"Another T3 Code answers at that address, so it is not shown the stored token. Send a pairingToken from it.",
		)
	case offer.AccessToken == "":
		offer.AccessToken, err = server.Exchange(ctx, access.PastedCredential(offer.PairingToken))
	}
	offer.T3ID = descriptor.EnvironmentID
	if err == nil {
		_, err = server.Check(ctx, offer.AccessToken)
	}
	if err != nil {
		return offer, pairingFailed(err)
	}
	return offer, nil
}

func pairingFailed(err error) error {
	health, detail := access.Diagnose(err)
	if health == protocol.HealthAuthFailed {
		detail += " Make a new pairing token in T3 Code; each works once, for five minutes."
	}
	return fault.New(fault.Upstream, "t3_pairing_failed", "%s", detail).With("t3Health", health)
}

// Run keeps the connectors running until ctx ends.
func (d *Host) Run(ctx context.Context) {
	recheck := d.gateway.Clock.NewTicker(directRecheck)
	defer recheck.Stop()
	for ctx.Err() == nil {
		if err := d.reconcile(ctx); err != nil && ctx.Err() == nil {
			d.gateway.Log.Warn("Cannot bring the direct environments up to date; trying again.", "error", err)
		}
		select {
		case <-d.changed:
		case <-recheck.Chan():
		case <-ctx.Done():
		}
	}
	for _, running := range d.running {
		running.stop()
	}
}

// reconcile makes the running connectors, and their folders, match the table.
func (d *Host) reconcile(ctx context.Context) error {
	wanted, err := d.gateway.Machines.DirectLinks(ctx)
	if err != nil {
		return err
	}
	for id, running := range d.running {
		if running.link != wanted[id] || running.life.Err() != nil {
			running.stop()
			delete(d.running, id)
		}
	}
	for id, each := range wanted {
		if _, running := d.running[id]; !running {
			d.running[id] = d.start(ctx, id, each)
		}
	}
	folders, err := os.ReadDir(d.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		if _, keep := wanted[folder.Name()]; !keep {
			err = errors.Join(err, os.RemoveAll(filepath.Join(d.dir, folder.Name())))
		}
	}
	return err
}

func (d *Host) start(ctx context.Context, id string, wanted machines.DirectLink) directConnector {
	options := connector.Options{
		Folder: connector.Folder(filepath.Join(d.dir, id)), Clock: d.gateway.Clock, Log: d.gateway.Log,
		Version: core.Version(), T3Token: wanted.AccessToken,
	}
	state := connector.State{
		Client: link.Client{Server: d.url, ConnectorID: wanted.ConnectorID, Secret: wanted.Secret}, EnvironmentID: id,
		T3Settings: connector.T3Settings{URL: wanted.BaseURL}, Pairing: access.Pairing{T3EnvironmentID: wanted.T3ID},
	}
	life, ended := context.WithCancel(context.WithoutCancel(ctx))
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer ended()
		err := options.Folder.Save(state)
		if err == nil {
			err = connector.Run(ctx, options)
		}
		if err != nil && !errors.Is(err, link.ErrRevoked) {
			options.Log.Warn("The connector of a direct environment stopped.", "environment", id, "error", err)
		}
	}()
	return directConnector{link: wanted, life: life, stop: func() {
		cancel()
		<-life.Done()
	}}
}
