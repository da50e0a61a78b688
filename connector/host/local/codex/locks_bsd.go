//go:build unix && !linux

package codex

import (
	"os"
	"slices"
	"syscall"
)

// lockedAmong only asks, and takes no lock. On macOS and the BSDs, fcntl also reports those of flock.
func lockedAmong(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		file, err := os.Open(path)
		if err != nil {
			return true
		}
		defer file.Close()
		lock := syscall.Flock_t{Type: syscall.F_RDLCK}
		return syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK
	})
}
