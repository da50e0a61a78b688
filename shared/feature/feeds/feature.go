// Package feeds owns live events: who listens, by socket or stream, and posting to them after a commit.
package feeds

import (
	"agentcontroller/shared/core"
)

// Feature has the use cases.
type Feature struct {
	core.Base
}

// New builds it on the features below it.
func New(c *core.Core) *Feature {
	return &Feature{Base: core.Base{Core: c}}
}
