package policy

import (
	"encoding/json"
	"slices"
)

// The eight dimensions, in the order in which they are consulted.
const (
	dimensionTier        = "subscription_tier"
	dimensionDevice      = "device"
	dimensionUser        = "user"
	dimensionEnvironment = "environment"
	dimensionNetwork     = "network_location"
	dimensionTime        = "time_window"
	dimensionCommand     = "command_type"
	dimensionRisk        = "risk_level"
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
	shell := want == ShellInput
	limits := []limit{
		tierLimit(c.Tier, action),
		{dimension: dimensionDevice, rule: "device.profile." + c.Profile.ID, source: "The profile " + c.Profile.ID, denies: !c.Profile.Can(want)},
		{
			dimension: dimensionUser, rule: "user.role." + c.Role, source: "The role " + c.Role,
			holds:  shell && (c.Role == "operator" || c.Role == "member"),
			denies: c.Role == "viewer" && !slices.Contains([]Capability{Status, UserInputResponse, TerminalInput}, want),
		},
		c.UserRules.limit(dimensionUser, "This account's policy", want),
		{dimension: dimensionEnvironment, rule: "environment.read-only", source: "A read-only environment", denies: c.EnvironmentReadOnly && want != Status},
		c.EnvironmentRules.limit(dimensionEnvironment, "This environment's policy", want),
		networkLimit(c.Network, shell),
	}
	return append(limits,
		c.AllowedHours.limit("time.allowed-hours", want, c.Now),
		c.UserRules.AllowedHours.limit("time.user.allowed-hours", want, c.Now),
		c.EnvironmentRules.AllowedHours.limit("time.environment.allowed-hours", want, c.Now))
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

// Rules is a policy attached to an account or an environment.
type Rules struct {
	Deny         Capabilities `json:"deny,omitempty"`
	Approval     Capabilities `json:"approval,omitempty"`
	MaxAutoRisk  Risk         `json:"maxAutoRisk,omitempty"`
	AllowedHours Windows      `json:"allowedHours,omitempty"`
}

// UnmarshalJSON also accepts the long names deniedCapabilities and approvalCapabilities.
func (r *Rules) UnmarshalJSON(data []byte) error {
	type short Rules
	var in struct {
		short
		Denied Capabilities `json:"deniedCapabilities"`
		Held   Capabilities `json:"approvalCapabilities"`
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*r = Rules(in.short)
	r.Deny = append(r.Deny, in.Denied...)
	r.Approval = append(r.Approval, in.Held...)
	return nil
}

func (r Rules) limit(dimension, source string, want Capability) limit {
	return limit{
		dimension: dimension, rule: dimension + ".policy", source: source,
		denies: r.Deny.has(want), holds: r.Approval.has(want), ceiling: r.MaxAutoRisk,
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
