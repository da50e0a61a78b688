package connector

import (
	"context"

	"agentcontroller/connector/host/t3"
)

// T3Settings says where T3 is and how to pair with it.
type T3Settings = t3.Settings

// T3 returns the options that concern T3.
func (o Options) T3() t3.Options {
	return t3.Options{
		Clock: o.Clock, Log: o.Log, Token: o.T3Token, PairingToken: o.PairingToken, Trust: o.TrustT3,
		Pair: o.Pair, Transport: o.T3Transport, Simulated: o.Simulated,
	}
}

// Reach finds T3 and makes sure of a token, pairing where it must and can. It updates the state, but does not save it.
func Reach(ctx context.Context, state *State, options Options) (t3.Access, error) {
	return t3.Reach(ctx, state.T3Settings, &state.Pairing, options.T3())
}

// LoadT3 implements t3.Store.
func (f Folder) LoadT3() (t3.Settings, t3.Pairing, error) {
	state, err := f.read()
	return state.T3Settings, state.Pairing, err
}

// SavePairing implements t3.Store.
func (f Folder) SavePairing(ctx context.Context, pairing t3.Pairing) error {
	return f.Update(ctx, func(saved *State) error {
		saved.Pairing = pairing
		return nil
	})
}
