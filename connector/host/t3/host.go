// Package t3 is the host for T3 Code's threads. It keeps a session open, mirrors what T3
// shows, and carries out each operation. Only it and the packages below it know T3's protocols.
package t3

import (
	"context"
	"errors"
	"sync"
	"time"

	"agentcontroller/connector/host/t3/access"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const (
	firstRetry   = 100 * time.Millisecond
	slowestRetry = 3 * time.Second
	// Pairing and starting T3 each run a program, so are not tried as often. Nor is a T3 that was never there.
	pairingRetry = 15 * time.Second
	recheckEvery = time.Hour
)

var errOff = errors.New("T3 Code is switched off for this connector. Undo that with --no-t3=false")

// Store keeps the settings and the pairing, which a person may change while the host runs.
type Store interface {
	LoadT3() (access.Settings, access.Pairing, error)
	SavePairing(ctx context.Context, pairing access.Pairing) error
}

// Host keeps a session with T3 open, and says what is wrong while it cannot.
type Host struct {
	options  access.Options
	store    Store
	sink     host.Sink
	settings access.Settings
	pairing  access.Pairing
	// stopOwn is set while there is a T3 that we started. startFailure is why there is none.
	stopOwn      func()
	startFailure error

	mu      sync.Mutex
	session *Session
	trouble string
	// changed is closed, and replaced, when a session starts or ends.
	changed chan struct{}
}

// NewHost contacts nothing until Run is called.
func NewHost(store Store, options access.Options) *Host {
	options.PairingToken = ""
	options.Trust = false // those are for one call of Reach
	return &Host{options: options, store: store, changed: make(chan struct{})}
}

// Name implements host.Host.
func (h *Host) Name() string { return protocol.HostT3 }

// Owns implements host.Host. Only T3 itself knows its archived threads, so it is asked about any.
func (h *Host) Owns(string, string) bool { return true }

// Changed implements host.Host.
func (h *Host) Changed() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed
}

// current returns the session, or a *host.Away.
func (h *Host) current() (*Session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.session == nil {
		return nil, &host.Away{Detail: h.trouble, Changed: h.changed}
	}
	return h.session, nil
}

func (h *Host) setSession(session *Session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.changed)
	h.session = session
	h.changed = make(chan struct{})
}

// Run implements host.Host.
func (h *Host) Run(ctx context.Context, sink host.Sink) error {
	h.sink = sink
	defer h.stopOwnT3()
	for pause := firstRetry; ctx.Err() == nil; pause = min(pause*2, slowestRetry) {
		opened, err := h.serve(ctx)
		if ctx.Err() != nil {
			break
		}
		health := h.describeTrouble(err)
		if health == protocol.HealthStopped && h.settings.Start {
			opened = h.startT3(ctx)
			h.describeTrouble(err)
		}
		if opened {
			pause = firstRetry
		} else if health == protocol.HealthAuthFailed || h.startFailure != nil || h.unused() {
			pause = pairingRetry
		}
		select {
		case <-h.options.Clock.After(pause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (h *Host) unused() bool { return !access.InUse(h.settings, h.pairing) }

func (h *Host) describeTrouble(err error) (health string) {
	health, detail := access.Diagnose(err)
	if health != protocol.HealthStopped {
		h.startFailure = nil
	} else if h.startFailure != nil {
		detail = h.startFailure.Error() + "."
	}
	h.describe(protocol.Workspace{Health: health, Detail: detail, TokenExpiresAt: h.pairing.T3TokenExpiresAt, Simulated: h.options.Simulated})
	return health
}

func (h *Host) describe(workspace protocol.Workspace) {
	h.mu.Lock()
	h.trouble = workspace.Detail
	h.mu.Unlock()
	h.sink.Describe(host.Health{Workspace: workspace, Unused: h.unused()})
}

func (h *Host) startT3(ctx context.Context) (started bool) {
	stop, err := access.Start(ctx, h.settings, h.options)
	h.startFailure = err
	if stop != nil {
		h.stopOwnT3()
		h.stopOwn = stop
	}
	return stop != nil
}

func (h *Host) stopOwnT3() {
	if h.stopOwn != nil {
		h.stopOwn()
	}
}

// serve runs one session, and returns why it ended.
func (h *Host) serve(ctx context.Context) (opened bool, err error) {
	reached, err := h.reach(ctx)
	if err != nil {
		return false, err
	}
	session, err := Open(ctx, reached.Server, reached.Descriptor, reached.Grant.Token, h.settings.Protocol, h.options.Clock)
	if err != nil {
		return false, err
	}
	defer session.Close()
	session.Mirror(h.sink)
	h.setSession(session)
	defer h.setSession(nil)
	recheck := h.options.Clock.NewTicker(recheckEvery)
	defer recheck.Stop()
	for err == nil {
		h.options.Simulated = reached.Descriptor.Simulated
		h.describe(protocol.Workspace{
			Health: protocol.HealthReady, Detail: reached.Warning, T3Version: reached.Descriptor.Version, T3Protocol: session.Protocol,
			Simulated: h.options.Simulated, Scopes: reached.Grant.Scopes, TokenExpiresAt: reached.Grant.ExpiresAt,
		})
		select {
		case <-session.Done():
			err = session.Err()
		case <-recheck.Chan():
			reached, err = h.reach(ctx)
		}
	}
	return true, err
}

// reach reads the store again, since a person may have paired meanwhile.
func (h *Host) reach(ctx context.Context) (access.Access, error) {
	settings, before, err := h.store.LoadT3()
	if err != nil {
		return access.Access{}, err
	}
	h.settings = settings
	h.pairing = before
	if settings.Off {
		return access.Access{}, errOff
	}
	reached, err := access.Reach(ctx, settings, &h.pairing, h.options)
	if h.pairing != before {
		err = errors.Join(err, h.store.SavePairing(ctx, h.pairing))
	}
	return reached, err
}
