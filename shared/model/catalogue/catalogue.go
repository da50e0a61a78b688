// Package catalogue says which agents and models a machine can run, and picks one for a new thread.
package catalogue

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Where the harnesses in a reply came from, as catalogueSource.
const (
	Live         = "live"
	Stored       = "registered"
	SnapshotOnly = "snapshot-only"
)

// FromConnector is the source of a catalogue that the connector read from its hosts.
const FromConnector = "connector-hello"

const (
	maxInstances = 50
	maxBytes     = 128 << 10
)

// Catalogue is a machine's providers, as of some time.
type Catalogue struct {
	Source    string              `json:"source"`
	UpdatedAt wire.Time           `json:"updatedAt" nullable:"true"`
	Instances []protocol.Provider `json:"instances"`
}

// Registered is a catalogue that an owner supplied. It stands until the connector reports a change.
type Registered struct {
	EnvironmentID string    `json:"environmentId"`
	Catalogue     Catalogue `json:"catalogue"`
	// Replaces is the digest of what the connector had reported by then.
	Replaces string `json:"replaces"`
}

// Key implements table.Record.
func (r Registered) Key() table.Key { return table.Key{Partition: r.EnvironmentID, Sort: "catalogue"} }

// Parse reads T3's provider status records, leaving out those that name no instance.
func Parse(entries []json.RawMessage, source string, now wire.Time) (Catalogue, error) {
	out := Catalogue{Source: source, UpdatedAt: now}
	if len(entries) > maxInstances {
		return out, fault.Field("instances", "may list at most %d providers", maxInstances).With("limit", maxInstances)
	}
	for _, entry := range entries {
		provider := protocol.Provider{Enabled: true, Installed: true, Models: []protocol.Model{}}
		if err := json.Unmarshal(entry, &provider); err != nil {
			return out, fault.Field("instances", "must hold T3 provider status records, each with an instanceId and models of {slug, name}")
		}
		provider.InstanceID = strings.TrimSpace(provider.InstanceID)
		provider.Models = slices.DeleteFunc(append([]protocol.Model{}, provider.Models...), func(m protocol.Model) bool { return m.Slug == "" })
		if provider.InstanceID != "" {
			out.Instances = append(out.Instances, provider)
		}
	}
	switch {
	case len(out.Instances) == 0:
		return out, fault.Field("instances", "must list at least one provider with an instanceId")
	case protocol.Size(out) > maxBytes:
		return out, fault.New(fault.TooLarge, "catalogue_too_large", "A catalogue may have at most %d bytes. Leave out the models' capabilities.", maxBytes).
			With("limit", maxBytes)
	}
	return out, wire.Limit("source", source, wire.MaxLabel)
}

// Harness is a provider, and whether a thread can start on it.
type Harness struct {
	protocol.Provider
	Label             string      `json:"label"`
	Available         bool        `json:"available"`
	UnavailableReason wire.String `json:"unavailableReason"`
}

// Harnesses are in the connector's order.
type Harnesses []Harness

// Harnesses judges each provider. A nil catalogue has none.
func (c *Catalogue) Harnesses() Harnesses {
	out := Harnesses{}
	if c == nil {
		return out
	}
	for _, provider := range c.Instances {
		reason := obstacle(provider)
		if reason != "" {
			reason = cmp.Or(provider.Message, reason)
		}
		out = append(out, Harness{
			Provider: provider, Label: cmp.Or(provider.DisplayName, provider.InstanceID),
			Available: reason == "", UnavailableReason: wire.String(reason),
		})
	}
	return out
}

func obstacle(p protocol.Provider) string {
	switch {
	case !p.Enabled || p.Status == "disabled":
		return "It is switched off in T3 Code."
	case !p.Installed:
		return "It is not installed on this machine."
	case p.Auth.Status == "unauthenticated":
		return "It is not signed in."
	case p.Status == "error":
		return "It reports an error."
	case len(p.Models) == 0:
		return "It offers no model."
	}
	return ""
}

// Usable lists the instance ids on which a thread can start.
func (all Harnesses) Usable() []string {
	ids := []string{}
	for _, h := range all {
		if h.Available {
			ids = append(ids, h.InstanceID)
		}
	}
	return ids
}

// State sums the providers up in one word for a device.
func (all Harnesses) State() string {
	some := func(is func(Harness) bool) bool {
		return slices.ContainsFunc(all, func(h Harness) bool { return h.Enabled && h.Installed && is(h) })
	}
	switch {
	case len(all) == 0:
		return "unknown"
	case len(all.Usable()) > 0:
		return "ready"
	case some(func(h Harness) bool { return h.Auth.Status == "unauthenticated" }):
		return "auth_required"
	case some(func(h Harness) bool { return h.Status == "error" }):
		return "error"
	}
	return "model_unavailable"
}
