//go:build unix

package jobs

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// shell prefers bash, whose grammar the shell rules read.
func shell(script string) *exec.Cmd {
	program, err := exec.LookPath("bash")
	if err != nil {
		program = "/bin/sh"
	}
	command := exec.CommandContext(context.Background(), program, "-c", "--", script)
	detach(command)
	return command
}

// stopAll ends a job with all that it has started, and waits for that.
func stopAll(command *exec.Cmd, exited <-chan struct{}) {
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGTERM) // it may just have ended
	select {
	case <-exited:
	case <-time.After(grace):
		killStragglers(command)
		<-exited
	}
}

// A group's id is not given out again while it has members.
func killStragglers(command *exec.Cmd) { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
