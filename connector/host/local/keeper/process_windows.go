package keeper

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// detach keeps signals to the connector's console from a keeper.
func detach(keeper *exec.Cmd) {
	keeper.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// startTied puts this process in a job that ends with it, so that the agent and all that it starts do too.
func startTied(agent *exec.Cmd) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(
		job,
		windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)),
		uint32(unsafe.Sizeof(limits)),
	); err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(job, windows.CurrentProcess()); err != nil {
		return err
	}
	return agent.Start()
}

func unwatchedPipe() (read, write *os.File, _ error) { return os.Pipe() }

// EndAsGroup has the end of a command's context kill its children too. Many agents are a script that starts a program.
func EndAsGroup(command *exec.Cmd) {
	command.Cancel = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		return exec.CommandContext(ctx, "taskkill", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid)).Run()
	}
}

// The job ends the rest.
func killGroup(leader *exec.Cmd) { _ = leader.Process.Kill() }

func sweep(folder) {}
