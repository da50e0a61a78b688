//go:build unix

package access

import (
	"os/exec"
	"syscall"
)

// stopWithChildren gives the command a process group, since t3 is often a script around the real server.
func stopWithChildren(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
