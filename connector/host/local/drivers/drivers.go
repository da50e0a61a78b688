// Package drivers lists the agents that the local host can run.
package drivers

import (
	"maps"
	"slices"

	"agentcontroller/connector/host/local/acp"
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
		acp.Gemini(machine),
		acp.OpenCode(machine),
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		// A file that was edited by hand may have an agent with no command.
		if command := added[name].Command; len(command) > 0 {
			all = append(all, acp.New(machine, name, command))
		}
	}
	return all
}

// Variables names those that the agents' own settings take keys from.
func Variables(machine agent.Machine) []string {
	return slices.Concat(codex.Variables(machine), acp.Variables(machine))
}
