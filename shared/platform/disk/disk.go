// Package disk tells a full disk from other failures.
package disk

import (
	"errors"
	"runtime"
	"strings"
	"syscall"
)

// windowsDiskFull is ERROR_DISK_FULL.
const windowsDiskFull = syscall.Errno(112)

// Full reports a write that failed for want of space or quota.
func Full(err error) bool {
	causes := []error{syscall.ENOSPC, syscall.EDQUOT}
	if runtime.GOOS == "windows" {
		causes = []error{windowsDiskFull}
	}
	for _, cause := range causes {
		// When it grows its file, bbolt keeps only the cause's text.
		if errors.Is(err, cause) || (err != nil && strings.HasSuffix(err.Error(), cause.Error())) {
			return true
		}
	}
	return false
}
