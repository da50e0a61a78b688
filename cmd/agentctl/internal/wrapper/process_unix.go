//go:build linux || darwin

package wrapper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// signalDelay is ample for a signal that we send ourselves to take effect.
const signalDelay = 100 * time.Millisecond

// Become replaces this process with a program. It returns only if that cannot start.
func Become(command []string) error {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", path, syscall.Exec(path, command, os.Environ()))
}

// Lead stands where a shell would, between the new terminal and the program. The system does not let Ctrl-Z stop a program
// whose parent is on another terminal. Lead stops and ends as the program does, and returns only if that cannot start.
func Lead(command []string) error {
	signals := catchSignals()
	program := exec.Command(command[0], command[1:]...) //nolint:noctx // signals are passed on instead
	program.Stdin = os.Stdin
	program.Stdout = os.Stdout
	program.Stderr = os.Stderr
	program.SysProcAttr = &syscall.SysProcAttr{Foreground: true}
	if err := program.Start(); err != nil {
		return err
	}
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	changes := watchProcess(program.Process.Pid)
	for {
		select {
		case caught := <-signals:
			_ = program.Process.Signal(caught) // it may have ended
		case <-continued:
			_ = syscall.Kill(-program.Process.Pid, syscall.SIGCONT) // likewise
		case status := <-changes:
			if !status.Stopped() {
				exitAs(status)
			}
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // we may always signal ourselves
		}
	}
}

// catchSignals takes those that are meant for the program. One that is ignored, as under nohup, stays so.
func catchSignals() <-chan os.Signal {
	meant := []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}
	signals := make(chan os.Signal, len(meant))
	for _, one := range meant {
		if !signal.Ignored(one) {
			signal.Notify(signals, one)
		}
	}
	return signals
}

// watchProcess reports each time that a child stops, and then its end.
func watchProcess(pid int) <-chan syscall.WaitStatus {
	const failed = syscall.WaitStatus(1 << 8)
	changes := make(chan syscall.WaitStatus)
	go func() {
		for {
			var status syscall.WaitStatus
			_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
			if errors.Is(err, syscall.EINTR) {
				continue
			}
			if err != nil {
				status = failed
			}
			if !status.Exited() && !status.Signaled() {
				changes <- stopped
				continue
			}
			changes <- status
			return
		}
	}()
	return changes
}

// stopped stands for every stop, since on macOS Go does not count one by SIGSTOP.
const stopped = syscall.WaitStatus(syscall.SIGTSTP<<8 | 0x7f)

// exitAs ends this process as a child ended.
func exitAs(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	// At the others Go would print its stacks, or do nothing.
	if by := status.Signal(); by == syscall.SIGHUP || by == syscall.SIGINT || by == syscall.SIGTERM || by == syscall.SIGKILL {
		signal.Reset(by)
		_ = syscall.Kill(os.Getpid(), by) // we may always signal ourselves
		time.Sleep(signalDelay)
	}
	os.Exit(128 + int(status.Signal()))
}
