// Package onboarding owns an account's progress through guided set-up, and the evidence for it.
package onboarding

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
