// Package shellrules finds what is risky in a shell command.
//
// It parses the command, so quoting, flag order and wrappers such as sh -c
// hide nothing. What it cannot parse or resolve is reported as risky too.
// It cannot see inside scripts or programs: it guards against slips and plain
// abuse, and is no sandbox.
package shellrules

// Match names the rule that a command meets.
type Match struct {
	Rule string
	// Risk is "medium" or "high".
	Risk   string
	Reason string
}

// Check returns the first rule that command meets.
func Check(command string) (Match, bool) {
	var found script
	found.read(command, 0)
	for _, rule := range rules {
		if rule.meets(&found) {
			return Match{Rule: "shell." + rule.name, Risk: rule.risk, Reason: "This command " + rule.does + "."}, true
		}
	}
	return Match{}, false
}
