// Package hosting shows and changes how a self-hosted gateway is reached. It stores nothing.
package hosting

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	accounts *accounts.Feature
}

// New builds it on the features below it.
func New(c *core.Core, accounts *accounts.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, accounts: accounts}
}
