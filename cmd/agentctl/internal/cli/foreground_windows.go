package cli

import (
	"os"

	"golang.org/x/term"
)

// CanAsk reports whether someone can answer on standard input.
func CanAsk() bool { return term.IsTerminal(int(os.Stdin.Fd())) }
