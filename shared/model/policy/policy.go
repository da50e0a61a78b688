// Package policy decides whether an intent runs, waits for a person, or is refused.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"agentcontroller/shared/shellrules"
)

// Risk grades an intent.
type Risk string

// Risks, in rising order.
const (
	Low     Risk = "low"
	Medium  Risk = "medium"
	High    Risk = "high"
	Blocked Risk = "blocked"
)

func (r Risk) above(other Risk) bool {
	order := []Risk{Low, Medium, High, Blocked}
	return slices.Index(order, r) > slices.Index(order, other)
}

// Action is the part of an intent that policy looks at.
type Action struct {
	Capability Capability
	// Shell is the command of a shell intent.
	Shell string
	// Accepts is true for an answer that lets the agent go ahead.
	Accepts bool
	// Spoken is true for a prompt that was made of speech.
	Spoken bool
}

// Context is who asks, from where and when. What is absent restricts nothing.
type Context struct {
	Tier         string
	Profile      Profile
	Network      Network
	AllowedHours Windows
	Now          time.Time
}

// Decision is the verdict, and the rule behind it.
type Decision struct {
	Allowed          bool   `json:"allowed"`
	Risk             Risk   `json:"risk" enum:"low,medium,high,blocked"`
	MatchedRule      string `json:"matchedRule"`
	Dimension        string `json:"dimension"`
	Reason           string `json:"reason,omitempty"`
	RequiresApproval bool   `json:"requiresApproval,omitempty"`
}

// Denied reports a refusal that no approval can lift.
func (d Decision) Denied() bool { return !d.Allowed && !d.RequiresApproval }

// Evaluate decides. The first of these wins: a denial; a shell rule or hold
// list; a risk ceiling; the standing hold on terminal input.
func Evaluate(action Action, context Context) Decision {
	limits := context.limits(action)
	for _, limit := range limits {
		if limit.denies {
			return Decision{Risk: Blocked, MatchedRule: limit.rule, Dimension: limit.dimension,
				Reason: fmt.Sprintf("%s does not allow %s.", limit.source, cmp.Or(limit.lacks, string(action.Capability)))}
		}
	}
	if decision, held := explicitHold(action, limits); held {
		return decision
	}
	rule, risk := action.baseline()
	if lowest, ok := lowestCeiling(limits); ok && risk.above(lowest.ceiling) {
		return hold(risk, lowest.rule, dimensionRisk, fmt.Sprintf("%s asks for approval above %s risk.", lowest.source, lowest.ceiling))
	}
	if action.Capability == TerminalInput {
		return hold(risk, rule, dimensionCommand, "Terminal input always needs approval.")
	}
	return Decision{Allowed: true, Risk: risk, MatchedRule: rule, Dimension: dimensionCommand}
}

// HeldByCircumstance reports whether the network or the hour would hold the
// action, even when Evaluate names another rule. Such a hold doubts the sender,
// so the sender must not be the one to lift it.
func HeldByCircumstance(action Action, context Context) bool {
	_, risk := action.baseline()
	return slices.ContainsFunc(context.limits(action), func(l limit) bool {
		return (l.dimension == dimensionNetwork || l.dimension == dimensionTime) &&
			(l.holds || (l.ceiling != "" && risk.above(l.ceiling)))
	})
}

func explicitHold(action Action, limits []limit) (Decision, bool) {
	var shell Decision
	if action.Capability == ShellInput {
		if match, risky := shellrules.Check(action.Shell); risky {
			shell = hold(Risk(match.Risk), match.Rule, dimensionCommand, match.Reason)
		}
	}
	listed := slices.IndexFunc(limits, func(l limit) bool { return l.holds })
	if listed < 0 || shell.Risk == High {
		return shell, shell.RequiresApproval
	}
	limit := limits[listed]
	return hold(High, limit.rule, limit.dimension, fmt.Sprintf("%s asks for approval of %s.", limit.source, action.Capability)), true
}

func lowestCeiling(limits []limit) (lowest limit, found bool) {
	for _, l := range limits {
		if l.ceiling != "" && (!found || lowest.ceiling.above(l.ceiling)) {
			lowest = l
			found = true
		}
	}
	return lowest, found
}

func hold(risk Risk, rule, dimension, reason string) Decision {
	return Decision{Risk: risk, MatchedRule: rule, Dimension: dimension, Reason: reason, RequiresApproval: true}
}

func (a Action) baseline() (rule string, risk Risk) {
	switch {
	case a.Capability == TerminalInput:
		return "baseline.terminal-input", High
	case a.Capability == PersistentApproval:
		return "baseline.approval-accept-for-session", High
	case a.Capability == ShellInput:
		return "baseline.shell-input", Medium
	case a.Capability == ApprovalResponse && a.Accepts:
		return "baseline.approval-accept", Medium
	case a.Capability == UserInputResponse:
		return "baseline.user-input-response", Low
	default:
		return "baseline.default", Low
	}
}
