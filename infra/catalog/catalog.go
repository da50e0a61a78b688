// Package catalog lists the HTTP functions, for the local server and the generators.
package catalog

import (
	"agentcontroller/functions/account"
	"agentcontroller/functions/commands"
	"agentcontroller/functions/connections"
	"agentcontroller/functions/controls"
	"agentcontroller/functions/devices"
	"agentcontroller/functions/environments"
	"agentcontroller/functions/fleet"
	"agentcontroller/functions/inbox"
	"agentcontroller/functions/media"
	"agentcontroller/functions/schedules"
	"agentcontroller/functions/threads"
	"agentcontroller/shared/httpapi"
)

// Function is one deployed HTTP function.
type Function struct {
	// Name is its folder under functions/, and capitalised, its name in template.yaml.
	Name   string
	Routes []httpapi.Route
}

// HTTP returns every HTTP function.
func HTTP() []Function {
	return []Function{
		{"account", account.Routes()},
		{"commands", commands.Routes()},
		{"connections", connections.Routes()},
		{"controls", controls.Routes()},
		{"devices", devices.Routes()},
		{"environments", environments.Routes()},
		{"fleet", fleet.Routes()},
		{"inbox", inbox.Routes()},
		{"media", media.Routes()},
		{"schedules", schedules.Routes()},
		{"threads", threads.Routes()},
	}
}
