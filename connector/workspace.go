package connector

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"agentcontroller/connector/awake"
	"agentcontroller/connector/link"
	"agentcontroller/connector/t3"
	"agentcontroller/shared/protocol"
)

const (
	firstRetry   = 100 * time.Millisecond
	slowestRetry = 3 * time.Second
	// Pairing and starting T3 each run a program, so are not tried as often.
	pairingRetry = 15 * time.Second
	recheckEvery = time.Hour
)

// workspace keeps a session with T3 open, and says what is wrong while it cannot.
type workspace struct {
	Options
	state     State
	replica   *link.Replica
	described func(protocol.Workspace)
	awake     *awake.Keeper
	// stopT3 is set while there is a T3 that we started. startFailure is why there is none.
	stopT3       func()
	startFailure error

	mu      sync.Mutex
	session *t3.Session
	// changed is closed, and replaced, when a session starts or ends.
	changed chan struct{}
}

func (w *workspace) current() (*t3.Session, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.session, w.changed
}

func (w *workspace) setSession(session *t3.Session) {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.changed)
	w.session, w.changed = session, make(chan struct{})
}

func (w *workspace) trouble() string {
	if described := w.replica.Workspace(); described != nil {
		return described.Detail
	}
	return ""
}

func (w *workspace) run(ctx context.Context) error {
	defer w.stopOwnT3()
	for pause := firstRetry; ctx.Err() == nil; pause = min(pause*2, slowestRetry) {
		opened, err := w.serve(ctx)
		if ctx.Err() != nil {
			break
		}
		health := w.describeTrouble(err)
		if health == protocol.HealthStopped && w.state.Start {
			opened = w.startT3(ctx)
			w.describeTrouble(err)
		}
		if opened {
			pause = firstRetry
		} else if health == protocol.HealthAuthFailed || w.startFailure != nil {
			pause = pairingRetry
		}
		select {
		case <-w.Clock.After(pause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (w *workspace) describeTrouble(err error) (health string) {
	health, detail := Diagnose(err)
	if health != protocol.HealthStopped {
		w.startFailure = nil
	} else if w.startFailure != nil {
		detail = w.startFailure.Error() + "."
	}
	w.describe(protocol.Workspace{Health: health, Detail: detail, TokenExpiresAt: w.state.T3TokenExpiresAt, Simulated: w.Simulated})
	return health
}

func (w *workspace) startT3(ctx context.Context) (started bool) {
	stop, err := StartT3(ctx, w.state.T3Settings, w.Options)
	if w.startFailure = err; stop != nil {
		w.stopOwnT3()
		w.stopT3 = stop
	}
	return stop != nil
}

func (w *workspace) stopOwnT3() {
	if w.stopT3 != nil {
		w.stopT3()
	}
}

// alsoAwake tells the keeper what its sink is told.
type alsoAwake struct {
	t3.Sink
	keeper *awake.Keeper
}

func (a alsoAwake) Replace(records []protocol.Record) {
	a.Sink.Replace(records)
	a.keeper.Replace(records)
}

func (a alsoAwake) Set(record protocol.Record) {
	a.Sink.Set(record)
	a.keeper.Set(record)
}

// serve runs one session, and returns why it ended.
func (w *workspace) serve(ctx context.Context) (opened bool, err error) {
	access, err := w.reach(ctx)
	if err != nil {
		return false, err
	}
	session, err := t3.Open(ctx, access.Server, access.Descriptor, access.Grant.Token, w.state.Protocol, w.Clock)
	if err != nil {
		return false, err
	}
	defer w.awake.Replace(nil)
	defer session.Close()
	session.Mirror(alsoAwake{w.replica, w.awake})
	w.setSession(session)
	defer w.setSession(nil)
	recheck := w.Clock.NewTicker(recheckEvery)
	defer recheck.Stop()
	for err == nil {
		w.Simulated = access.Descriptor.Simulated
		w.describe(protocol.Workspace{
			Health: protocol.HealthReady, Detail: access.Warning, T3Version: access.Descriptor.Version, T3Protocol: session.Protocol,
			Simulated: w.Simulated, Scopes: access.Grant.Scopes, TokenExpiresAt: access.Grant.ExpiresAt,
		})
		select {
		case <-session.Done():
			err = session.Err()
		case <-recheck.Chan():
			access, err = w.reach(ctx)
		}
	}
	return true, err
}

func (w *workspace) reach(ctx context.Context) (Access, error) {
	// The file is read again, since a person may have paired meanwhile.
	before, err := w.Folder.read()
	if err != nil {
		return Access{}, err
	}
	w.state = before
	access, err := Reach(ctx, &w.state, w.Options)
	if w.state != before {
		err = errors.Join(err, w.Folder.Update(ctx, func(saved *State) error {
			saved.TakePairing(w.state)
			return nil
		}))
	}
	return access, err
}

func (w *workspace) describe(described protocol.Workspace) {
	w.replica.Describe(described)
	w.described(*w.replica.Workspace())
}

// refusedHere reports that nothing listens on a port of this machine. A T3 on another
// machine may be running behind a broken network, with its agents still waiting.
func refusedHere(err error) bool {
	dialing, _ := errors.AsType[*net.OpError](err)
	if dialing == nil || dialing.Op != "dial" || dialing.Timeout() {
		return false
	}
	address, _ := dialing.Addr.(*net.TCPAddr)
	return address != nil && address.IP.IsLoopback()
}

// Diagnose says, in plain words, why T3 cannot be used.
func Diagnose(err error) (health, detail string) {
	detail = strings.TrimSuffix(err.Error(), ".") + "."
	detail = strings.ToUpper(detail[:1]) + detail[1:]
	switch {
	case errors.Is(err, ErrNeedsPairing), errors.Is(err, t3.ErrUnauthorized):
		return protocol.HealthAuthFailed, detail
	case errors.Is(err, t3.ErrNotRunning), refusedHere(err):
		return protocol.HealthStopped, "T3 Code is not running. Start it on the laptop."
	case errors.Is(err, t3.ErrIncompatible):
		return protocol.HealthIncompatible, detail
	default:
		return protocol.HealthError, detail
	}
}
