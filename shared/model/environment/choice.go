package environment

import (
	"cmp"

	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const maxChoiceLabel = 64

// Choice is an environment as a device's picker shows it.
type Choice struct {
	ID           string       `json:"id"`
	Label        string       `json:"label"`
	Status       string       `json:"status"`
	TokenExpired bool         `json:"tokenExpired"`
	Selected     bool         `json:"selected"`
	Health       ChoiceHealth `json:"health"`
}

// ChoiceHealth is the state of each link between a device and an agent.
type ChoiceHealth struct {
	Transport  string    `json:"transport" enum:"connector,direct"`
	Freshness  string    `json:"freshness" enum:"live,stale,unknown"`
	Connector  string    `json:"connector" enum:"enrolled,online,offline,revoked,not_applicable"`
	T3         string    `json:"t3" doc:"ready, stopped, auth_failed, incompatible, error, not_applicable with no T3 Code, or unknown while the machine is away"`
	Provider   string    `json:"provider" enum:"ready,auth_required,error,model_unavailable,unknown"`
	Capability string    `json:"capability" enum:"ready,limited,incompatible,stale,unknown"`
	ObservedAt wire.Time `json:"observedAt" nullable:"true"`
	Action     string    `json:"action" doc:"What to do about the first link that is broken, or READY."`
}

// Choice shows the environment on a device.
func (e Environment) Choice(harnesses catalogue.Harnesses, selected bool, now wire.Time) Choice {
	view := e.View(now)
	health := ChoiceHealth{
		Transport: view.TransportMode, Freshness: view.Freshness, Connector: e.connectorState(now), T3: Unknown,
		Provider: harnesses.State(), Capability: e.capabilityState(now), ObservedAt: e.ObservedAt,
	}
	if e.Online(now) {
		health.T3 = e.t3Health()
	}
	label, _ := clip.Line(e.Label, maxChoiceLabel)
	choice := Choice{ID: e.ID, Label: label, Status: view.Status, TokenExpired: view.Status == ReasonTokenExpired, Selected: selected}
	health.Action = health.action()
	if choice.TokenExpired || (e.Direct != nil && !e.Direct.Paired()) {
		health.Action = "RE-PAIR T3"
	}
	if e.Unheard {
		health.Action = "GATEWAY DISK FULL"
	}
	choice.Health = health
	return choice
}

func (e Environment) connectorState(now wire.Time) string {
	switch {
	case e.Direct != nil:
		return notApplicable
	case e.ConnectorID == "":
		return "revoked"
	case e.Link.Generation == 0:
		return "enrolled"
	case e.Online(now):
		return "online"
	}
	return "offline"
}

func (e Environment) capabilityState(now wire.Time) string {
	switch m := e.Manifest(nil, now); {
	case e.health() == protocol.HealthIncompatible:
		return "incompatible"
	case e.ObservedAt.IsZero():
		return Unknown
	case !e.Current(now):
		return "stale"
	case m.Recovery == nil && m.Supports("dispatch"):
		return "ready"
	}
	return "limited"
}

// action uses the words that firmware knows.
func (h ChoiceHealth) action() string {
	last := "CHECK STATUS"
	if h.Freshness == "live" && h.Provider == "ready" {
		last = "READY"
	}
	return cmp.Or(
		map[string]string{"revoked": "RE-PAIR CONNECTOR", "enrolled": "START CONNECTOR", "offline": "START CONNECTOR"}[h.Connector],
		map[string]string{
			protocol.HealthAuthFailed: "FIX T3 AUTH", protocol.HealthStopped: "START T3 CODE",
			protocol.HealthIncompatible: "UPDATE T3 CODE", protocol.HealthError: "CHECK T3 CODE",
		}[h.T3],
		map[string]string{"limited": "UPDATE CONNECTOR", "stale": "CHECK CONNECTION"}[h.Capability],
		map[string]string{"auth_required": "AUTH PROVIDER", "model_unavailable": "ADD PROVIDER MODEL", "error": "CHECK PROVIDER"}[h.Provider],
		last)
}
