package main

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
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/protocol"
)

// directRecheck is how soon a connector that ended by itself is started again, or cleared away.
const directRecheck = 15 * time.Second

// directHost runs a connector for each direct environment. They dial the gateway like any other.
type directHost struct {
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

func newDirectHost(gateway *app.App, url, dataDir string) *directHost {
	return &directHost{gateway: gateway, url: url, dir: filepath.Join(dataDir, "direct"), changed: make(chan struct{}, 1), running: map[string]directConnector{}}
}

// Changed implements machines.DirectHost.
func (d *directHost) Changed() {
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// Pair implements machines.DirectHost.
func (d *directHost) Pair(ctx context.Context, offer machines.DirectOffer) (machines.DirectOffer, error) {
	server := access.Server{URL: offer.BaseURL}
	descriptor, err := server.Describe(ctx)
	switch {
	case err != nil && offer.AccessToken != "":
		return offer, nil // T3 may be started later; until then the environment's health says what is wrong
	case err != nil:
		return offer, pairingFailed(err)
	case offer.T3ID != "" && offer.T3ID != descriptor.EnvironmentID:
		return offer, fault.New(fault.Conflict, "different_t3", "Another T3 Code answers at that address, so it is not shown the stored token. Send a pairingToken from it.")
	case offer.AccessToken == "":
		offer.AccessToken, err = server.Exchange(ctx, pairingCredential(offer.PairingToken))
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

func (d *directHost) run(ctx context.Context) {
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
func (d *directHost) reconcile(ctx context.Context) error {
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
	for id, direct := range wanted {
		if _, running := d.running[id]; !running {
			d.running[id] = d.start(ctx, id, direct)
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

func (d *directHost) start(ctx context.Context, id string, direct machines.DirectLink) directConnector {
	options := connector.Options{
		Folder: connector.Folder(filepath.Join(d.dir, id)), Clock: d.gateway.Clock, Log: d.gateway.Log,
		Version: version(), T3Token: direct.AccessToken,
	}
	state := connector.State{
		Client: link.Client{Server: d.url, ConnectorID: direct.ConnectorID, Secret: direct.Secret}, EnvironmentID: id,
		T3Settings: connector.T3Settings{URL: direct.BaseURL}, Pairing: access.Pairing{T3EnvironmentID: direct.T3ID},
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
	return directConnector{link: direct, life: life, stop: func() {
		cancel()
		<-life.Done()
	}}
}
