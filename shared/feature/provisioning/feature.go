// Package provisioning makes controllers for a factory: their records, seeds and labels.
package provisioning

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/updates"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	updates *updates.Feature
}

// New builds it on the features below it.
func New(c *core.Core, updates *updates.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, updates: updates}
}
