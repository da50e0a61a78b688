// Package shellrules finds what is risky in a shell command.
//
// It parses the command, so quoting, flag order and wrappers such as sh -c
// hide nothing. What it cannot parse or resolve is reported as risky too.
// It cannot see inside scripts or programs: it guards against slips and plain
// abuse, and is no sandbox.
package shellrules

// Grades of risk.
const (
	Low    = "low"
	Medium = "medium"
	High   = "high"
)

// Match is a command's grade, and the rule that it meets, if any.
type Match struct {
	Rule   string
	Risk   string
	Reason string
}

// Check grades a command, and reports whether it meets a rule. With none, it is
// Low if it is proved only to read, and otherwise Medium, which means not assessed.
func Check(command string) (Match, bool) {
	var found script
	readOnly := found.isReadOnly(command)
	found.read(command, 0)
	for _, rule := range rules {
		// What only reads can still show a secret. Its other words are just text.
		if (!readOnly || found.unparseable || rule.guardsCredentials()) && rule.meets(&found) {
			return Match{Rule: "shell." + rule.name, Risk: rule.risk, Reason: "This command " + rule.does + "."}, true
		}
	}
	if readOnly {
		return Match{Risk: Low}, false
	}
	return Match{Risk: Medium}, false
}

// OnlyReads reports a command that is proved to change nothing. It may still show a secret.
func OnlyReads(command string) bool { return new(script).isReadOnly(command) }

func (s *script) isReadOnly(command string) bool {
	return len(command) <= maxBytes && s.provesReadOnly(command, 0)
}
