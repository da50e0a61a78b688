package acp

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// readers change nothing, whatever their arguments. Careful agents run them unasked too.
var readers = strings.Fields("basename cat cd cut diff dirname du echo expr false grep head id ls nl paste pwd readlink realpath rev seq stat tac tail tr true uname wc which whoami")

var (
	gitReaders = strings.Fields("blame diff log ls-files rev-parse show status")
	// actingOptions begin the options by which find, rg and git write or run something.
	actingOptions = strings.Fields("-exec -ok -delete -fprint -fls --pre --output --ext-diff")
)

// judge tells the thread of an agent that has changed something without asking.
func (s *session) judge(c *call) {
	// A known program is not made to ask where it has full access.
	if !s.judged || c.asked || (s.program.known() && hasFullAccess(s.launch.Settings)) {
		return
	}
	if c.edits() || (c.runs() && !onlyReads(c.command())) {
		s.judged = false
		s.thread.AsksNothing()
	}
}

// onlyReads reports a command that plainly changes nothing.
func onlyReads(command string) bool {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) > 0 && (len(node.Assigns) > 0 || !isReader(node.Args)) {
				return false
			}
		case *syntax.Redirect:
			if writesFile(node) {
				return false
			}
		}
	}
	return true
}

func isReader(words []*syntax.Word) bool {
	acts := slices.ContainsFunc(words, func(word *syntax.Word) bool {
		return slices.ContainsFunc(actingOptions, func(option string) bool { return strings.HasPrefix(word.Lit(), option) })
	})
	switch name := words[0].Lit(); name {
	case "find", "rg":
		return !acts
	case "git":
		return !acts && len(words) > 1 && slices.Contains(gitReaders, words[1].Lit())
	default:
		return slices.Contains(readers, name)
	}
}

func writesFile(redirect *syntax.Redirect) bool {
	switch target := redirect.Word.Lit(); redirect.Op {
	case syntax.RdrIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return false
	case syntax.DplOut:
		return target != "1" && target != "2"
	default:
		return target != "/dev/null"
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
