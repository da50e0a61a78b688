//go:build !linux && !darwin

package tty

import (
	"os"
	"time"
)

// Of returns nothing: a terminal is no device here.
func Of(int) string { return "" }

// Lives reports whether a process runs.
func Lives(pid int, _ string) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Release() == nil
}

// Running knows of none here.
func Running(_, _ string) []int { return nil }

func readAt(string) (time.Time, bool) { return time.Time{}, false }
