//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// ownGroup does as real agents do, so that a kill of the agent's group misses its commands.
func ownGroup(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func endGroup(command *exec.Cmd) error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
