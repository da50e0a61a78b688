//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// CanAsk reports whether someone can answer on standard input. Reading it would stop a job in the background.
func CanAsk() bool {
	foreground, err := unix.IoctlGetInt(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // a process has one
	return err == nil && foreground == own
}
