package host

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/protocol/lazy"
)

// SystemShell matches the start of a command that only hands a script to a shell of the system's.
var SystemShell = lazy.Regexp(`^(/bin|/usr/bin|/usr/local/bin|/opt/homebrew/bin)/(sh|bash|zsh) -l?c `)

// Unwrap returns the script in a command such as /bin/bash -lc 'ls'. Any other command stays whole.
func Unwrap(command string) string {
	start := SystemShell().FindString(command)
	// The parser would drop these characters.
	if start == "" || strings.ContainsAny(command, "\r\x00") {
		return command
	}
	quoted := command[len(start):]
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(quoted)) {
		if err != nil || int(word.End().Offset()) != len(quoted) || !isLiteral(word) {
			return command
		}
		script, err := expand.Fields(nil, word)
		if err == nil && len(script) == 1 && script[0] != "" {
			return script[0]
		}
	}
	return command
}

// isLiteral reports a word that has nothing but text and quotes.
func isLiteral(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		switch node.(type) {
		case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			return false
		}
	}
	return true
}
