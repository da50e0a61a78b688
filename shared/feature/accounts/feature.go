// Package accounts owns accounts and the ways in to them: tokens, sessions, sign-in links and identities.
// It also says which profile and plan a caller is held to.
package accounts

import (
	"agentcontroller/shared/clients/identity"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/notify"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	notify *notify.Feature

	// IdentityProvider is nil where nobody signs in through one.
	IdentityProvider identity.Provider
	// OperatorKeyHash is empty where there is no data folder, as on Lambda.
	OperatorKeyHash string
}

// New builds it on the features below it.
func New(c *core.Core, notify *notify.Feature) *Feature {
	return &Feature{
		Base: core.Base{Core: c}, notify: notify,
		IdentityProvider: identity.New(c.Settings.SignIn, c.Clock),
	}
}
