// Package plans owns subscriptions, and refuses what a plan has no room for.
package plans

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/devices"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/machines"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	accounts *accounts.Feature
	machines *machines.Feature
	devices  *devices.Feature
}

// New builds it on the features below it.
func New(c *core.Core, feeds *feeds.Feature, accounts *accounts.Feature, machines *machines.Feature, devices *devices.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, accounts: accounts, machines: machines, devices: devices}
}
