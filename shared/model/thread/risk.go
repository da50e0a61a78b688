package thread

import (
	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/shellrules"
)

// Risk grades what an agent asks for. A medium one with no rule has not been assessed.
type Risk struct {
	Level       string `json:"risk" enum:"low,medium,high"`
	MatchedRule string `json:"matchedRule,omitempty"`
	RiskReason  string `json:"riskReason,omitempty"`
}

// Assessed is false for the grade that stands in where no rule applies.
func (r Risk) Assessed() bool { return r.Level != "medium" || r.MatchedRule != "" }

// RiskOf judges a whole blocker by the shell rules. A file is judged as a command that names it.
func RiskOf(b protocol.Blocker) Risk {
	command := b.Detail
	usual := Risk{Level: "medium"}
	switch {
	case b.OnlyInTerminal && b.Detail == "":
		return usual
	case b.Kind == protocol.BlockerQuestion, b.RequestKind == protocol.RequestPlan && !b.Truncated:
		return Risk{Level: "low"}
	case b.Truncated && (b.RequestKind != "file-change" || b.Diff == ""): // a change is judged by its file alone
		return Risk{Level: "high", RiskReason: "It is too long to be shown or checked whole."}
	case b.RequestKind == "file-read":
		usual.Level = "low"
		fallthrough
	case b.RequestKind == "file-change":
		path, _ := syntax.Quote(b.Detail, syntax.LangBash) // what cannot be quoted is no path
		command = "cat " + path
	case b.RequestKind != "command":
		return usual
	}
	if match, risky := shellrules.Check(command); risky || b.RequestKind == "command" {
		return Risk{Level: match.Risk, MatchedRule: match.Rule, RiskReason: match.Reason}
	}
	return usual
}
