package jobs

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

func shell(script string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), "cmd.exe")
	detach(command)
	command.SysProcAttr.CmdLine = `cmd.exe /D /S /C "` + script + `"` // cmd has quoting rules of its own
	return command
}

// stopAll ends a job with all that it has started, and waits for that.
func stopAll(command *exec.Cmd, exited <-chan struct{}) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = exec.CommandContext(ctx, "taskkill", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid)).Run() // it may just have ended
	<-exited
}

// killStragglers can do nothing here: the id of a program that has ended may be another's by now.
func killStragglers(*exec.Cmd) {}
