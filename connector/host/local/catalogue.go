package local

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

const (
	// ProbeTimeout bounds the asking of an agent about itself.
	ProbeTimeout = 45 * time.Second
	// Asking starts the agent, so it is done at our start and on demand, never by the clock.
	// One that cannot run is asked again sooner, since someone may be mending it.
	trustReadyFor  = 5 * time.Minute
	trustBrokenFor = 3 * time.Second
	// probePatience is how long a read of the catalogue waits for newer answers.
	probePatience = 1500 * time.Millisecond

	fullAccessRemedy = "To allow that, run agentctl up or agentctl connect with --allow-full-access on that machine."
)

// probe is what an agent last said about itself. It is stored, so that a start need not wait for it.
type probe struct {
	Provider protocol.Provider `json:"provider"`
	// AsksNothing is true once the agent has been seen to.
	AsksNothing bool `json:"asksNothing,omitempty"`

	// fresh is true once it has been asked in this process. done is open while it is being asked.
	fresh bool
	at    time.Time
	done  chan struct{}
}

func usable(p protocol.Provider) bool { return p.Status != "error" && len(p.Models) > 0 }

func (h *Host) driverLocked(id string) agent.Driver {
	for _, driver := range h.drivers {
		if driver.ID() == id {
			return driver
		}
	}
	return nil
}

func (h *Host) driver(id string) agent.Driver {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.driverLocked(id)
}

// probeKey changes when an agent is added again, so that nothing known of the old one is kept.
func (h *Host) probeKey(id string) string {
	return fmt.Sprint(id, " ", h.settings.Agents[id].AddedAt.UnixNano())
}

// startProbes asks the agents that are due, and returns what closes as each has answered. The host is locked.
func (h *Host) startProbes(due func(*probe) bool) (answers []chan struct{}) {
	if len(h.settings.Projects) == 0 || h.life.Err() != nil {
		return nil
	}
	for _, driver := range h.drivers {
		key := h.probeKey(driver.ID())
		if h.probes[key] == nil {
			h.probes[key] = &probe{}
		}
		p := h.probes[key]
		if p.done == nil && due(p) {
			p.fresh = true
			p.done = make(chan struct{})
			h.working.Go(func() { h.ask(driver, key, p) })
		}
		if p.done != nil && !usable(p.Provider) {
			answers = append(answers, p.done)
		}
	}
	return answers
}

func (h *Host) ask(driver agent.Driver, key string, p *probe) {
	ctx, cancel := context.WithTimeout(h.life, ProbeTimeout)
	defer cancel()
	provider := driver.Probe(ctx)
	if h.life.Err() == nil {
		h.learn(key, func() {
			p.Provider = provider
			p.at = h.Clock.Now()
		})
		for _, t := range h.allThreads() {
			t.review() // it shows its agent's capabilities
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	close(p.done)
	p.done = nil
}

// learn changes what is known of an agent, stores it and shows it.
func (h *Host) learn(key string, change func()) {
	h.mu.Lock()
	change()
	known := *h.probes[key]
	if h.sink != nil && len(h.settings.Projects) > 0 {
		h.sink.Set(host.CatalogueRecord(h.providers()))
		h.describe()
	}
	h.mu.Unlock()
	if err := h.store.saveProbe(key, known); err != nil {
		h.Log.Warn("Cannot store what is known of an agent.", "error", err)
	}
}

// noteAsksNothing makes an agent full-access from now on.
func (h *Host) noteAsksNothing(id string) {
	h.mu.Lock()
	key := h.probeKey(id)
	p := h.probes[key]
	h.mu.Unlock()
	if p != nil {
		h.learn(key, func() { p.AsksNothing = true })
	}
}

// RefreshCatalogue implements host.Host.
func (h *Host) RefreshCatalogue(ctx context.Context) error {
	h.mu.Lock()
	answers := h.startProbes(func(p *probe) bool {
		age := h.Clock.Since(p.at)
		return age > trustReadyFor || (age > trustBrokenFor && !usable(p.Provider))
	})
	h.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer h.Clock.AfterFunc(probePatience, cancel).Stop()
	for _, answered := range answers {
		_ = host.Closing(answered)(ctx) // a later answer reaches the gateway by itself
	}
	return nil
}

// providers lists the agents that have answered. The host is locked.
func (h *Host) providers() (providers []protocol.Provider) {
	for _, driver := range h.drivers {
		if provider := h.providerLocked(driver.ID()); provider.InstanceID != "" {
			providers = append(providers, provider)
		}
	}
	return providers
}

// knowsDefault reports whether every agent has answered, up to the first that can run. The host is locked.
func (h *Host) knowsDefault() bool {
	for _, driver := range h.drivers {
		if provider := h.providerLocked(driver.ID()); provider.InstanceID == "" || usable(provider) {
			return usable(provider)
		}
	}
	return true
}

// provider returns an agent as far as this machine lets it go, or the zero Provider.
func (h *Host) provider(id string) protocol.Provider {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.providerLocked(id)
}

func (h *Host) providerLocked(id string) protocol.Provider {
	p := h.probes[h.probeKey(id)]
	if p == nil || p.Provider.Capabilities == nil {
		return protocol.Provider{}
	}
	provider := p.Provider
	if p.AsksNothing {
		provider.Capabilities = new(*provider.Capabilities)
		provider.Capabilities.RuntimeModes = []string{protocol.ModeFullAccess}
		provider.Message = provider.DisplayName + " has run a tool without asking, so it counts as full-access. Once it is set up to ask, add it again."
	}
	return Limit(provider, h.settings.AllowFullAccess)
}

// Limit leaves an agent only the modes that the machine allows.
func Limit(provider protocol.Provider, allowFullAccess bool) protocol.Provider {
	if allowFullAccess {
		return provider
	}
	can := *provider.Capabilities
	can.RuntimeModes = slices.DeleteFunc(slices.Clone(can.RuntimeModes), func(mode string) bool { return mode == protocol.ModeFullAccess })
	provider.Capabilities = &can
	if len(can.RuntimeModes) == 0 && usable(provider) {
		return agent.Broken(provider, "%s This machine does not allow an agent that asks nothing. %s", provider.Message, fullAccessRemedy)
	}
	return provider
}

// refusal says why an agent cannot run with these settings, or is nil. The machine's own word comes first.
func (h *Host) refusal(agentID string, settings agent.Settings) *protocol.Outcome {
	h.mu.Lock()
	defer h.mu.Unlock()
	provider := h.providerLocked(agentID)
	switch can := provider.Capabilities; {
	case settings.RuntimeMode == protocol.ModeFullAccess && !h.settings.AllowFullAccess:
		return new(host.Failed("full_access_not_allowed", "This machine does not allow an agent that asks nothing. "+fullAccessRemedy))
	case h.driverLocked(agentID) == nil:
		return new(host.Failed("agent_unavailable", fmt.Sprintf("This machine has no agent %q. Add it with agentctl agent add.", agentID)))
	case can == nil:
		return nil // it has yet to answer, and will refuse for itself
	case !slices.Contains(can.RuntimeModes, settings.RuntimeMode):
		return new(host.Failed("mode_unavailable", fmt.Sprintf("%s cannot run in %s. %s", provider.DisplayName, settings.RuntimeMode, provider.Message)))
	case !slices.Contains(can.InteractionModes, settings.InteractionMode) && usable(provider):
		return new(host.Failed("mode_unavailable", fmt.Sprintf("%s has no %s mode.", provider.DisplayName, settings.InteractionMode)))
	default:
		return nil
	}
}
