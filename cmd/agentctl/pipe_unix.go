//go:build unix

package main

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// The request FIONREAD, which the library does not name.
const (
	countBytesLinux = 0x541b
	countBytesBSD   = 0x4004667f
)

func pipeHasBytes(pipe *os.File) bool {
	request := uint(countBytesBSD)
	if runtime.GOOS == "linux" {
		request = countBytesLinux
	}
	count, err := unix.IoctlGetInt(int(pipe.Fd()), request)
	return err == nil && count > 0
}
