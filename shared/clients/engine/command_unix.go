//go:build unix

package engine

import (
	"os/exec"
	"syscall"
)

// endWithChildren makes a timeout end all of a pipeline.
func endWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
