// Package privacy exports and deletes an account, by following every feature's holdings.
package privacy

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/machines"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	machines *machines.Feature
}

// New builds it on the features below it.
func New(c *core.Core, machines *machines.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, machines: machines}
}
