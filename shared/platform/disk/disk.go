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

// ErrFull stands for a write that was not tried, since the disk is known to be full.
var ErrFull = errors.New("the disk is full")

// Full reports a write that failed for want of space or quota.
func Full(err error) bool {
	causes := []error{ErrFull, syscall.ENOSPC, syscall.EDQUOT}
	if runtime.GOOS == "windows" {
		causes = []error{ErrFull, windowsDiskFull}
	}
	for _, cause := range causes {
		// The library that replaces files keeps only the cause's text, as bbolt does.
		if errors.Is(err, cause) || (err != nil && strings.HasSuffix(err.Error(), cause.Error())) {
			return true
		}
	}
	return false
}
