// Package relay takes each frame from a connector to the feature that it is for. It stores nothing of its own.
package relay

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/notify"
	"agentcontroller/shared/feature/parts"
	"agentcontroller/shared/feature/threads"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	feeds    *feeds.Feature
	notify   *notify.Feature
	machines *machines.Feature
	threads  *threads.Feature
	commands *commands.Feature
	parts    *parts.Feature
}

// New builds it on the features below it.
func New(
	c *core.Core,
	feeds *feeds.Feature,
	notify *notify.Feature,
	machines *machines.Feature,
	threads *threads.Feature,
	commands *commands.Feature,
	parts *parts.Feature,
) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, machines: machines, threads: threads, commands: commands, parts: parts}
}
