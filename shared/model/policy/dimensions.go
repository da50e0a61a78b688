package policy

import (
	"encoding/json"
	"slices"
)

// The dimensions, in the order in which they are consulted.
const (
	dimensionTier    = "subscription_tier"
	dimensionDevice  = "device"
	dimensionNetwork = "network_location"
	dimensionTime    = "time_window"
	dimensionCommand = "command_type"
	dimensionRisk    = "risk_level"
)

// limit is what one rule says about one capability.
type limit struct {
	dimension, rule string
	// source names the rule in a sentence.
	source string
	// lacks names what it denies, if not the capability.
	lacks         string
	denies, holds bool
	ceiling       Risk
}

func (c Context) limits(action Action) []limit {
	want := action.Capability
	return []limit{
		tierLimit(c.Tier, action),
		{dimension: dimensionDevice, rule: "device.profile." + c.Profile.ID, source: "The profile " + c.Profile.ID, denies: !c.Profile.Can(want)},
		networkLimit(c.Network, want == ShellInput),
		c.AllowedHours.limit(want, c.Now),
	}
}

func tierLimit(tier string, action Action) limit {
	l := limit{dimension: dimensionTier, ceiling: Medium}
	switch tier {
	case "":
		return limit{}
	case "starter":
		// Holding an approval too would make it harder to unblock an agent than on the free plan.
		if action.Capability != ApprovalResponse {
			l.ceiling = Low
		}
	case "pro", "team", "enterprise":
	default:
		tier = "free"
		if action.Capability == MediaPrompt || action.Spoken {
			l.lacks = "prompts with pictures or speech"
		}
		l.denies = l.lacks != "" || action.Capability == ShellInput || action.Capability == TerminalInput
	}
	l.rule = "tier." + tier
	l.source = "The " + tier + " plan"
	return l
}

func networkLimit(network Network, shell bool) limit {
	switch network {
	case "", Trusted:
		return limit{}
	case BlockedNetwork:
		return limit{dimension: dimensionNetwork, rule: "network.blocked", source: "A blocked network", denies: true}
	default:
		return limit{dimension: dimensionNetwork, rule: "network.untrusted", source: "An untrusted network", holds: shell, ceiling: Low}
	}
}

// Capabilities is a list of capabilities, in which "*" stands for all.
type Capabilities []Capability

// UnmarshalJSON accepts a list or a single name.
func (c *Capabilities) UnmarshalJSON(data []byte) error {
	var one Capability
	if json.Unmarshal(data, &one) == nil && one != "" {
		*c = Capabilities{one}
		return nil
	}
	return json.Unmarshal(data, (*[]Capability)(c))
}

func (c Capabilities) has(want Capability) bool {
	return slices.ContainsFunc(c, func(listed Capability) bool { return listed == "*" || listed == want })
}
