// Package updates owns firmware releases, what each controller is offered, and rollouts.
package updates

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/devices"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/notify"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds   *feeds.Feature
	notify  *notify.Feature
	devices *devices.Feature
}

// New builds it on the features below it.
func New(c *core.Core, feeds *feeds.Feature, notify *notify.Feature, devices *devices.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, devices: devices}
}
