//go:build unix

package jobs

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

const goneEvery = 50 * time.Millisecond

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

// stopAll asks a job to end with all that it has started, and waits for that. The shell is often the first to go.
func stopAll(command *exec.Cmd, exited <-chan struct{}) {
	signalAll(command, syscall.SIGTERM)
	for limit := time.Now().Add(grace); len(living(command.Process.Pid)) > 0 && time.Now().Before(limit); {
		time.Sleep(goneEvery)
	}
	killStragglers(command)
	<-exited
}

// killStragglers goes on while they fork.
func killStragglers(command *exec.Cmd) {
	for limit := time.Now().Add(grace); signalAll(command, syscall.SIGKILL) > 0 && time.Now().Before(limit); {
		time.Sleep(goneEvery)
	}
}

// signalAll goes by the shell's session, since programs such as timeout leave its group.
// Neither id is given out again while it has members, and any process may just have ended.
func signalAll(command *exec.Cmd, signal syscall.Signal) (found int) {
	shell := command.Process.Pid
	members := living(shell)
	_ = syscall.Kill(-shell, signal)
	for _, id := range members {
		if group, _ := syscall.Getpgid(id); group != shell {
			_ = syscall.Kill(id, signal)
		}
	}
	return len(members)
}
