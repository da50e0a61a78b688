package environment

import (
	"slices"
	"time"

	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// notApplicable is the health of a link that an environment does not have.
const notApplicable = "not_applicable"

// hosts lists those in use, as the connector last described them.
func (e Environment) hosts() []protocol.HostHealth {
	switch {
	case e.Workspace == nil:
		return []protocol.HostHealth{}
	case len(e.Workspace.Hosts) > 0:
		return slices.Clone(e.Workspace.Hosts)
	}
	t3, _ := e.Workspace.HealthOf(protocol.HostT3)
	return []protocol.HostHealth{t3}
}

// Uses reports whether the machine runs threads on a host.
func (e Environment) Uses(host string) bool {
	return slices.ContainsFunc(e.hosts(), func(h protocol.HostHealth) bool { return h.Host == host })
}

// withoutT3 reports a machine that is known not to use T3 Code.
func (e Environment) withoutT3() bool { return e.Workspace != nil && !e.Uses(protocol.HostT3) }

// On returns the environment as it is for the threads of one host, to be read and not stored.
// With no host named it is the whole, which is ready when any host is.
func (e Environment) On(host string) Environment {
	if host == "" || e.Workspace == nil || (host == protocol.HostT3 && len(e.Workspace.Hosts) == 0) {
		return e
	}
	state, used := e.Workspace.HealthOf(host)
	if !used {
		state = protocol.HostHealth{Host: host, Health: protocol.HealthStopped, Detail: "This machine no longer runs that agent."}
	}
	workspace := *e.Workspace
	workspace.Health = state.Health
	workspace.Detail = state.Detail
	workspace.Hosts = []protocol.HostHealth{state}
	if host != protocol.HostT3 {
		workspace.T3Version = ""
		workspace.T3Protocol = 0
		workspace.Scopes = nil
		workspace.TokenExpiresAt = time.Time{}
	}
	if state.Health != protocol.HealthReady {
		e.ObservedAt = e.LostAt[host]
	}
	e.Workspace = &workspace
	return e
}

// lostAt notes when each host that a new description has as down was last current.
func (e Environment) lostAt(workspace protocol.Workspace) map[string]wire.Time {
	lost := map[string]wire.Time{}
	for _, h := range workspace.Hosts {
		if h.Health != protocol.HealthReady {
			lost[h.Host] = e.On(h.Host).ObservedAt
		}
	}
	return lost
}

// WhollyCurrent reports whether the projection follows every host right now.
func (e Environment) WhollyCurrent(now wire.Time) bool {
	return e.Current(now) && !slices.ContainsFunc(e.hosts(), func(h protocol.HostHealth) bool { return h.Health != protocol.HealthReady })
}

// Regained reports whether some host is current that was not before.
func (e Environment) Regained(before Environment, now wire.Time) bool {
	return slices.ContainsFunc(e.hosts(), func(h protocol.HostHealth) bool {
		return e.On(h.Host).Current(now) && !before.On(h.Host).Current(now)
	})
}

// T3Down reports a connected machine whose T3 Code is in use and cannot be reached.
func (e Environment) T3Down(now wire.Time) bool {
	return e.Online(now) && e.Uses(protocol.HostT3) && !e.DiskFull() && e.On(protocol.HostT3).Workspace.Health != protocol.HealthReady
}

// DiskFull reports that the connector last said that it can store nothing.
func (e Environment) DiskFull() bool { return e.Workspace != nil && e.Workspace.DiskFull }

// FreshnessOf says how far a list of threads can be trusted: as far as the least of them.
func (e Environment) FreshnessOf(threads []protocol.Thread, now wire.Time) thread.Freshness {
	for _, t := range threads {
		if freshness := e.On(protocol.HostName(t.Host)).Freshness(now); freshness.Stale {
			return freshness
		}
	}
	return e.Freshness(now)
}

// t3Health is the present connector's last word on T3 Code.
func (e Environment) t3Health() string {
	if e.withoutT3() {
		return notApplicable
	}
	return e.On(protocol.HostT3).health()
}

// hostViews knows no host's health while the machine is away.
func (e Environment) hostViews(now wire.Time) []protocol.HostHealth {
	hosts := e.hosts()
	if !e.Online(now) {
		for i, h := range hosts {
			hosts[i] = protocol.HostHealth{Host: h.Host, Health: Unknown}
		}
	}
	return hosts
}
