// Package drivers lists the agents that the local host can run.
package drivers

import (
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/claude"
	"agentcontroller/connector/host/local/codex"
	"agentcontroller/connector/sharing"
)

// All returns the built-in drivers, and then one for each added agent. The first that can run is the default.
func All(machine agent.Machine, added map[string]sharing.Agent) []agent.Driver {
	all := []agent.Driver{
		claude.New(machine),
		codex.New(machine),
	}
	return all
}

// Variables names those that the agents' own settings take keys from.
func Variables(machine agent.Machine) []string {
	return codex.Variables(machine)
}
