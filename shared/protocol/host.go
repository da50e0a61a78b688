package protocol

import (
	"cmp"
	"slices"
)

// A host runs threads: T3 Code, or the connector itself with a driver for each agent.
const (
	HostT3    = "t3"
	HostLocal = "local"
)

// HostHealth says whether a host can be used.
type HostHealth struct {
	Host   string `json:"host" enum:"t3,local"`
	Health string `json:"health" doc:"ready, stopped, auth_failed, incompatible or error"`
	Detail string `json:"detail,omitempty" doc:"What is wrong, and what to do."`
}

// Capabilities is what an agent of the local host can do. The environment's manifest has T3 Code's.
type Capabilities struct {
	RuntimeModes     []string `json:"runtimeModes" doc:"full-access is listed only where the machine allows it."`
	InteractionModes []string `json:"interactionModes"`
	Steer            bool     `json:"steer" doc:"A prompt can join the running turn."`
	Pictures         bool     `json:"pictures"`
	Terminals        bool     `json:"terminals"`
	Diffs            bool     `json:"diffs" doc:"The thread's diff route has each turn's changes."`
	Fork             bool     `json:"fork" doc:"A new thread can begin as a copy of one of its threads."`
}

// HostName reads a host field, which T3's records leave out.
func HostName(field string) string { return cmp.Or(field, HostT3) }

// HostedBy reports whether a host can start a thread in the project.
func (p Project) HostedBy(host string) bool {
	return slices.Contains(p.Hosts, host) || (len(p.Hosts) == 0 && host == HostT3)
}

// Host names the host that a record comes from. It is empty for one that hosts share.
func (r Record) Host() string {
	switch {
	case r.Thread != nil:
		return HostName(r.Thread.Host)
	case r.Blocker != nil:
		return HostName(r.Blocker.Host)
	case r.Project != nil && !r.Project.HostedBy(HostLocal):
		return HostT3
	default:
		return ""
	}
}

// HealthOf returns a host's health, or false if the machine does not use that host.
func (w Workspace) HealthOf(host string) (HostHealth, bool) {
	if len(w.Hosts) == 0 {
		return HostHealth{Host: HostT3, Health: w.Health, Detail: w.Detail}, host == HostT3
	}
	for _, listed := range w.Hosts {
		if listed.Host == host {
			return listed, true
		}
	}
	return HostHealth{}, false
}
