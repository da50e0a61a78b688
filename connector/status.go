package connector

import (
	"cmp"
	"slices"
	"sync"

	"agentcontroller/connector/jsonfile"
	"agentcontroller/shared/protocol"
)

// status tells people, and agentctl status, what has changed.
type status struct {
	Options
	mu      sync.Mutex
	runtime Runtime
}

func (s *status) linkChanged(down error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case down == nil:
		s.Log.Info("Connected to the gateway.")
		s.runtime.Linked = true
		s.runtime.LinkError = ""
		s.runtime.LastConnectedAt = s.Clock.Now()
	case down.Error() == s.runtime.LinkError:
		return
	default:
		s.Log.Warn("Not connected to the gateway; trying again.", "cause", down)
		s.runtime.Linked = false
		s.runtime.LinkError = down.Error()
	}
	s.publish()
}

func (s *status) hostsChanged(now protocol.Workspace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.runtime.Workspace
	if before != nil && before.Health == now.Health && before.Detail == now.Detail && before.TokenExpiresAt.Equal(now.TokenExpiresAt) &&
		slices.Equal(before.Hosts, now.Hosts) {
		return
	}
	for _, name := range []string{protocol.HostT3, protocol.HostLocal} {
		was, _ := cmp.Or(before, &protocol.Workspace{}).HealthOf(name)
		is, used := now.HealthOf(name)
		if !used || is == was || now.DiskFull {
			continue
		}
		if name == protocol.HostT3 && is.Health == protocol.HealthReady {
			s.Log.Info("Connected to T3 Code.", "version", now.T3Version, "protocol", now.T3Protocol)
		}
		if is.Detail != "" {
			s.Log.Warn(is.Detail)
		}
	}
	s.runtime.Workspace = &now
	s.publish()
}

func (s *status) publish() {
	if err := jsonfile.Write(s.Folder.runtimePath(), s.runtime); err != nil {
		s.Log.Warn("Cannot write the status file.", "error", err)
	}
	if s.OnChange != nil {
		s.OnChange(s.runtime)
	}
}
