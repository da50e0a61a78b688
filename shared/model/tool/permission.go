package tool

import (
	"agentcontroller/shared/fault"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
)

// What an agent may do with a tool that it has been granted.
const (
	Allowed  = "allowed"
	AskFirst = "ask_first"
	Denied   = "denied"
	// Usual takes back an owner's choice.
	Usual = "default"
)

// Choice is an owner's permission for one tool.
type Choice struct {
	Permission string `json:"permission"`
	Version    string `json:"version"`
}

// Permissions are an owner's choices for the tools of one origin. They outlast its connections.
type Permissions struct {
	UserID  string            `json:"userId"`
	Origin  string            `json:"origin"`
	Choices map[string]Choice `json:"choices"`
}

// NoPermissions is a connection's before its owner has chosen any.
func NoPermissions(c Connection) Permissions {
	return Permissions{UserID: c.UserID, Origin: c.Origin(), Choices: map[string]Choice{}}
}

// Key implements table.Record.
func (p Permissions) Key() table.Key {
	return table.Key{Partition: "toolpermissions#" + p.UserID, Sort: p.Origin}
}

// Of is a tool's permission. A restriction holds for its name, but leave holds for one definition.
func (p Permissions) Of(e Entry) string {
	switch choice, chosen := p.Choices[e.Name]; {
	case chosen && (choice.Permission != Allowed || choice.Version == e.Version):
		return choice.Permission
	case e.ReadOnly:
		return Allowed
	default:
		return AskFirst
	}
}

// Choose records a permission.
func (p Permissions) Choose(e Entry, permission string) error {
	switch permission {
	case Usual:
		delete(p.Choices, e.Name)
	case Allowed, AskFirst, Denied:
		p.Choices[e.Name] = Choice{permission, e.Version}
	default:
		return fault.Field("A permission", "must be allowed, ask_first, denied or default")
	}
	return nil
}

// Check refuses more choices than can be kept.
func (p Permissions) Check() error {
	if protocol.Size(p) > maxRecordBytes {
		return fault.New(
			fault.Conflict,
			"too_many_permissions",
			"A service's permissions are limited to %d KiB. Grant only the tools that are needed instead.",
			maxRecordBytes>>10,
		)
	}
	return nil
}

// Inherit takes over another origin's restrictions.
func (p Permissions) Inherit(from Permissions) {
	for name, choice := range from.Choices {
		if choice.Permission != Allowed && p.Choices[name].Permission != Denied {
			p.Choices[name] = choice
		}
	}
}
