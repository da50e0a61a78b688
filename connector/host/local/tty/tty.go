// Package tty finds out about the user's other processes: whether one lives, and when its terminal was last typed in.
package tty

import "time"

// TypedAt is when any of these processes last read from its terminal, as the w command has it. Linux may say up to 8 s too early.
func TypedAt(pids ...int) (latest time.Time, known bool) {
	for _, pid := range pids {
		if at, found := readAt(Of(pid)); found && at.After(latest) {
			latest = at
			known = true
		}
	}
	return latest, known
}
