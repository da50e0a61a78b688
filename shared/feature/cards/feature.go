// Package cards owns what an agent asks of its owner through the gateway: a connection, a tool call, a job or a sign-in.
// Once a card is answered, it tells the agent.
package cards

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/commands"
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
	commands *commands.Feature
}

// New builds it on the features below it.
func New(c *core.Core, feeds *feeds.Feature, notify *notify.Feature, machines *machines.Feature, commands *commands.Feature) *Feature {
	return &Feature{Base: core.Base{Core: c}, feeds: feeds, notify: notify, machines: machines, commands: commands}
}
