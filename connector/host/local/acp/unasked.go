package acp

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/shellrules"
)

// judge tells the thread of an agent that has changed something without asking. Careful agents too run what only reads.
func (s *session) judge(c *call) {
	// A known program is not made to ask where it has full access.
	if !s.judged || c.asked || (s.program.known() && hasFullAccess(s.launch.Settings)) {
		return
	}
	if c.edits() || (c.runs() && !shellrules.OnlyReads(c.command())) {
		s.judged = false
		s.thread.AsksNothing()
	}
}

// shellLine writes a program and its arguments as a shell would take them.
func shellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if safe, err := syntax.Quote(word, syntax.LangBash); err == nil {
			quoted[i] = safe
		}
	}
	return strings.Join(quoted, " ")
}
