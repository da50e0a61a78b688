package codex

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/windows"
)

// lockedAmong takes no lock. Windows refuses to read what another process has locked.
func lockedAmong(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.ReadFile(path)
		return !errors.Is(err, windows.ERROR_LOCK_VIOLATION)
	})
}
