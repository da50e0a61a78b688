// Package roster knows which agents a machine has, what each last said about itself, and how far the machine lets it go.
package roster

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/sharing"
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
	slowProbe     = 4 * time.Second

	fullAccessRemedy = "To allow that, run agentctl up or agentctl connect with --allow-full-access on that machine."
)

// probe is what an agent last said about itself. It is stored, so that a start need not wait for it.
type probe struct {
	Provider protocol.Provider `json:"provider"`
	// AsksNothing is true once the agent has been seen to.
	AsksNothing bool `json:"asksNothing,omitempty"`
	// Allowances are what its threads have last heard.
	Allowances []protocol.Allowance `json:"allowances,omitempty"`

	// fresh is true once it has been asked in this process. done is open while it is being asked.
	fresh bool
	at    time.Time
	done  chan struct{}
}

// Config is what a Roster works with.
type Config struct {
	// Life ends the asking of agents, and Go runs it.
	Life  context.Context
	Go    func(func())
	Clock clockwork.Clock
	Log   *slog.Logger
	// Learned hears of each change, and Answered of an agent that has been asked. The roster is not locked then.
	Learned, Answered func()
}

// Store keeps what agents have said.
type Store interface {
	Probes() (map[string]json.RawMessage, error)
	SaveProbe(key string, probe any) error
}

// Roster is safe for use under any other lock.
type Roster struct {
	Config

	mu       sync.Mutex
	store    Store
	settings sharing.Settings
	drivers  []agent.Driver
	probes   map[string]*probe
}

// Load takes up what is stored. It comes before any folder is shared.
func (r *Roster) Load(store Store) error {
	stored, err := store.Probes()
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store = store
	r.probes = map[string]*probe{}
	for key, data := range stored {
		r.probes[key] = new(probe)
		if err := json.Unmarshal(data, r.probes[key]); err != nil {
			return err
		}
	}
	return nil
}

// Set follows a change of the machine's settings, and asks the agents that are new.
func (r *Roster) Set(settings sharing.Settings, drivers []agent.Driver) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settings = settings
	r.drivers = drivers
	r.startProbes(func(p *probe) bool { return !p.fresh })
}

// Drivers lists every agent, installed or not.
func (r *Roster) Drivers() []agent.Driver {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.drivers
}

// Usable reports whether an agent can run.
func Usable(p protocol.Provider) bool { return p.Status != "error" && len(p.Models) > 0 }

func (r *Roster) driverLocked(id string) agent.Driver {
	for _, driver := range r.drivers {
		if driver.ID() == id {
			return driver
		}
	}
	return nil
}

// Driver returns nil for an agent that the machine does not know.
func (r *Roster) Driver(id string) agent.Driver {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.driverLocked(id)
}

// probeKey changes when an agent is added again, so that nothing known of the old one is kept.
func (r *Roster) probeKey(id string) string {
	return fmt.Sprint(id, " ", r.settings.Agents[id].AddedAt.UnixNano())
}

// startProbes asks the agents that are due, and returns what closes as each has answered. The roster is locked.
func (r *Roster) startProbes(due func(*probe) bool) (answers []chan struct{}) {
	if len(r.settings.Projects) == 0 || r.Life.Err() != nil {
		return nil
	}
	for _, driver := range r.drivers {
		key := r.probeKey(driver.ID())
		if r.probes[key] == nil {
			r.probes[key] = &probe{}
		}
		p := r.probes[key]
		if p.done == nil && due(p) {
			p.fresh = true
			p.done = make(chan struct{})
			r.Go(func() { r.ask(driver, key, p) })
		}
		if p.done != nil && !Usable(p.Provider) {
			answers = append(answers, p.done)
		}
	}
	return answers
}

func (r *Roster) ask(driver agent.Driver, key string, p *probe) {
	ctx, cancel := context.WithTimeout(r.Life, ProbeTimeout)
	defer cancel()
	r.mu.Lock()
	awaited := p.Provider.InstanceID == "" // once an answer is stored, no start waits for the next
	r.mu.Unlock()
	slow := r.Clock.AfterFunc(slowProbe, func() {
		if awaited {
			r.Log.Info(driver.Name() + " is slow to start, as it is when it cannot reach its service. Waiting for it.")
		}
	})
	provider := driver.Probe(ctx)
	slow.Stop()
	if r.Life.Err() == nil {
		r.learn(key, func() {
			p.Provider = provider
			p.at = r.Clock.Now()
		})
		r.Answered()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(p.done)
	p.done = nil
}

// learn changes what is known of an agent, stores it and tells of it.
func (r *Roster) learn(key string, change func()) {
	r.mu.Lock()
	change()
	known := *r.probes[key]
	r.mu.Unlock()
	r.Learned()
	if err := r.store.SaveProbe(key, known); err != nil {
		r.Log.Warn("Cannot store what is known of an agent.", "error", err)
	}
}

// NoteAsksNothing makes an agent full-access from now on.
func (r *Roster) NoteAsksNothing(id string) {
	r.mu.Lock()
	key := r.probeKey(id)
	p := r.probes[key]
	r.mu.Unlock()
	if p != nil {
		r.learn(key, func() { p.AsksNothing = true })
	}
}

// NoteAllowances takes up those of an agent's reports that are worth a write.
func (r *Roster) NoteAllowances(id string, reported []protocol.Allowance) {
	r.mu.Lock()
	key := r.probeKey(id)
	p := r.probes[key]
	changed := false
	if p != nil {
		p.Allowances, changed = host.MergeAllowances(p.Allowances, reported)
	}
	r.mu.Unlock()
	if changed {
		r.learn(key, func() {})
	}
}

// Refresh asks again the agents whose answers are old, and waits a little for those that could not run.
func (r *Roster) Refresh(ctx context.Context) {
	r.mu.Lock()
	answers := r.startProbes(func(p *probe) bool {
		age := r.Clock.Since(p.at)
		return age > trustReadyFor || (age > trustBrokenFor && !Usable(p.Provider))
	})
	r.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer r.Clock.AfterFunc(probePatience, cancel).Stop()
	for _, answered := range answers {
		_ = host.Closing(answered)(ctx) // a later answer reaches the gateway by itself
	}
}

// Providers lists the agents that have answered.
func (r *Roster) Providers() (providers []protocol.Provider) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, driver := range r.drivers {
		if provider := r.providerLocked(driver.ID()); provider.InstanceID != "" {
			providers = append(providers, provider)
		}
	}
	return providers
}

// KnowsDefault reports whether every agent has answered, up to the first that can run.
func (r *Roster) KnowsDefault() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, driver := range r.drivers {
		if provider := r.providerLocked(driver.ID()); provider.InstanceID == "" || Usable(provider) {
			return Usable(provider)
		}
	}
	return true
}

// Provider returns an agent as far as this machine lets it go, or the zero Provider.
func (r *Roster) Provider(id string) protocol.Provider {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.providerLocked(id)
}

func (r *Roster) providerLocked(id string) protocol.Provider {
	p := r.probes[r.probeKey(id)]
	if p == nil || p.Provider.Capabilities == nil {
		return protocol.Provider{}
	}
	provider := p.Provider
	provider.Allowances = p.Allowances
	if p.AsksNothing {
		provider.Capabilities = new(*provider.Capabilities)
		provider.Capabilities.RuntimeModes = []string{protocol.ModeFullAccess}
		provider.Message = provider.DisplayName + " has run a tool without asking, so it counts as full-access. Once it is set up to ask, add it again."
	}
	return Limit(provider, r.settings.AllowFullAccess)
}

// Limit leaves an agent only the modes that the machine allows.
func Limit(provider protocol.Provider, allowFullAccess bool) protocol.Provider {
	if allowFullAccess {
		return provider
	}
	can := *provider.Capabilities
	can.RuntimeModes = slices.DeleteFunc(slices.Clone(can.RuntimeModes), func(mode string) bool { return mode == protocol.ModeFullAccess })
	provider.Capabilities = &can
	if len(can.RuntimeModes) == 0 && Usable(provider) {
		return agent.Broken(provider, "%s This machine does not allow an agent that asks nothing. %s", provider.Message, fullAccessRemedy)
	}
	return provider
}

// Refusal says why an agent cannot run with these settings, or is nil. The machine's own word comes first.
func (r *Roster) Refusal(agentID string, settings agent.Settings) *protocol.Outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	provider := r.providerLocked(agentID)
	switch can := provider.Capabilities; {
	case settings.RuntimeMode == protocol.ModeFullAccess && !r.settings.AllowFullAccess:
		return new(host.Failed("full_access_not_allowed", "This machine does not allow an agent that asks nothing. "+fullAccessRemedy))
	case r.driverLocked(agentID) == nil:
		return new(host.Failed("agent_unavailable", fmt.Sprintf("This machine has no agent %q. Add it with agentctl agent add.", agentID)))
	case can == nil:
		return nil // it has yet to answer, and will refuse for itself
	case !slices.Contains(can.RuntimeModes, settings.RuntimeMode):
		return new(host.Failed("mode_unavailable", fmt.Sprintf("%s cannot run in %s. %s", provider.DisplayName, settings.RuntimeMode, provider.Message)))
	case !slices.Contains(can.InteractionModes, settings.InteractionMode) && Usable(provider):
		return new(host.Failed("mode_unavailable", fmt.Sprintf("%s has no %s mode.", provider.DisplayName, settings.InteractionMode)))
	default:
		return nil
	}
}
