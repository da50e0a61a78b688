package rig

import (
	"context"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

const (
	EnvironmentsPath = "/v1/t3/environments"
	RedeemPath       = "/v1/t3/connect-sessions/redeem"
)

// ReachableT3 is a simulated T3 that a gateway can call.
type ReachableT3 struct {
	T            *testing.T
	URL, BaseDir string
	stop         func()
}

func NewReachableT3(t *testing.T, version int) ReachableT3 {
	listener := Listen(t)
	baseDir := t.TempDir()
	server, err := sim.Open(sim.Config{BaseDir: baseDir, Protocol: version, Clock: clockwork.NewRealClock()})
	require.NoError(t, err)
	stop := Background(t, func(ctx context.Context) { assert.NoError(t, server.Serve(ctx, listener)) })
	return ReachableT3{T: t, URL: "http://" + listener.Addr().String(), BaseDir: baseDir, stop: stop}
}

func (r ReachableT3) PairingToken() string {
	credential, err := sim.NewPairing(r.BaseDir)
	require.NoError(r.T, err)
	return credential
}

func (r ReachableT3) Pairing() Object {
	return Object{"baseUrl": r.URL, "pairingToken": r.PairingToken()}
}
