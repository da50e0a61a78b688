package connector

import (
	"context"

	"agentcontroller/connector/host/t3/access"
)

// T3Settings says where T3 is and how to pair with it.
type T3Settings = access.Settings

// T3 returns the options that concern T3.
func (o Options) T3() access.Options {
	return access.Options{
		Clock: o.Clock, Log: o.Log, Token: o.T3Token, PairingToken: o.PairingToken, Trust: o.TrustT3,
		Pair: o.Pair, Transport: o.T3Transport, Simulated: o.Simulated,
	}
}

// Reach finds T3 and makes sure of a token, pairing where it must and can. It updates the state, but does not save it.
func Reach(ctx context.Context, state *State, options Options) (access.Access, error) {
	return access.Reach(ctx, state.T3Settings, &state.Pairing, options.T3())
}

// LoadT3 implements t3.Store.
func (f Folder) LoadT3() (access.Settings, access.Pairing, error) {
	state, err := f.read()
	return state.T3Settings, state.Pairing, err
}

// SavePairing implements t3.Store.
func (f Folder) SavePairing(ctx context.Context, pairing access.Pairing) error {
	return f.Update(ctx, func(saved *State) error {
		saved.Pairing = pairing
		return nil
	})
}
