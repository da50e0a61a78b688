// Package health sums up an account and the gateway's timer, for screens and for support.
package health

import (
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/captures"
	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/feature/devices"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/tools"
)

// Feature has the use cases.
type Feature struct {
	core.Base
	accounts *accounts.Feature
	machines *machines.Feature
	commands *commands.Feature
	devices  *devices.Feature
	captures *captures.Feature
	tools    *tools.Feature
}

// New builds it on the features below it.
func New(
	c *core.Core,
	accounts *accounts.Feature,
	machines *machines.Feature,
	commands *commands.Feature,
	devices *devices.Feature,
	captures *captures.Feature,
	tools *tools.Feature,
) *Feature {
	return &Feature{Base: core.Base{Core: c}, accounts: accounts, machines: machines, commands: commands, devices: devices, captures: captures, tools: tools}
}
