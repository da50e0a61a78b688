// Package history deletes commands and audit rows that are older than HISTORY_RETENTION_DAYS. Without that setting it does nothing.
package history

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/health"
	"agentcontroller/shared/feature/privacy"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	health  *health.Feature
	privacy *privacy.Feature
}

// New builds it on the features below it.
func New(c *core.Core, health *health.Feature, privacy *privacy.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, health: health, privacy: privacy}
}
