// Package threads owns the gateway's copy of each machine's projects, threads and blockers.
// It also fetches what only the machine has, and issues agents' tokens.
package threads

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/notify"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	notify   *notify.Feature
	machines *machines.Feature
}

// New builds it on the features below it.
func New(c *core.Core, feeds *feeds.Feature, notify *notify.Feature, machines *machines.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, machines: machines}
}
