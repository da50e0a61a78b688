//go:build linux || darwin

package tty

import (
	"time"

	"golang.org/x/sys/unix"
)

func readAt(device string) (time.Time, bool) {
	var info unix.Stat_t
	if err := unix.Stat(device, &info); err != nil {
		return time.Time{}, false
	}
	return time.Unix(info.Atim.Unix()), true
}
