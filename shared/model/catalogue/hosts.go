package catalogue

import (
	"cmp"
	"slices"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// except makes unavailable those for which there is a reason.
func (all Harnesses) except(why func(Harness) string) Harnesses {
	out := slices.Clone(all)
	for i, h := range out {
		if reason := why(h); h.Available && reason != "" {
			out[i].Available = false
			out[i].UnavailableReason = wire.String(reason)
		}
	}
	return out
}

// In leaves available those whose host can start a thread in a project.
func (all Harnesses) In(project protocol.Project) Harnesses {
	return all.except(func(h Harness) string {
		switch {
		case project.HostedBy(protocol.HostName(h.Host)):
			return ""
		case h.local():
			return "This project's folder is not shared with it. On its machine, run agentctl project add with that folder."
		default:
			return "It runs in T3 Code, which does not have this project."
		}
	})
}

// For leaves available those that a thread can change to.
func (all Harnesses) For(thread protocol.Thread) Harnesses {
	own := cmp.Or(Selection(thread.ModelSelection), &protocol.ModelSelection{})
	return all.except(func(h Harness) string {
		if (h.local() || thread.Host == protocol.HostLocal) && h.InstanceID != own.InstanceID {
			return "This thread cannot change to that agent. Start a new thread with it."
		}
		return ""
	})
}

// Awake leaves out the providers of a host that is down while another is up. The workspace may be nil.
func (all Harnesses) Awake(workspace *protocol.Workspace) Harnesses {
	if workspace == nil || workspace.Health != protocol.HealthReady {
		return all
	}
	return all.except(func(h Harness) string {
		if host, used := workspace.HealthOf(protocol.HostName(h.Host)); used && host.Health != protocol.HealthReady {
			return cmp.Or(host.Detail, "What runs it cannot be reached.")
		}
		return ""
	})
}

// HostOf names a provider's host. It is empty for one that is not listed.
func (all Harnesses) HostOf(instanceID string) string {
	if h, found := all.find(instanceID); found {
		return protocol.HostName(h.Host)
	}
	return ""
}

func (h Harness) local() bool { return h.Host == protocol.HostLocal }
