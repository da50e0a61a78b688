// Package controls owns what a controller can run: saved actions, macros, layouts and profiles.
package controls

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/captures"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/devices"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/threads"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	accounts *accounts.Feature
	machines *machines.Feature
	threads  *threads.Feature
	commands *commands.Feature
	devices  *devices.Feature
	captures *captures.Feature
}

// New builds it on the features below it.
func New(
	c *core.Core,
	feeds *feeds.Feature,
	accounts *accounts.Feature,
	machines *machines.Feature,
	threads *threads.Feature,
	commands *commands.Feature,
	devices *devices.Feature,
	captures *captures.Feature,
) *Feature {
	return &Feature{
		Base:     core.Base{Core: c},
		feeds:    feeds,
		accounts: accounts,
		machines: machines,
		threads:  threads,
		commands: commands,
		devices:  devices,
		captures: captures,
	}
}
