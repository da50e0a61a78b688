//go:build unix

package keeper

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

const goneEvery = 25 * time.Millisecond

// detach keeps signals to the connector's terminal from a keeper.
func detach(keeper *exec.Cmd) { keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// startTied starts an agent in a process group of its own, to end with this process where the system can do that.
func startTied(agent *exec.Cmd) error {
	agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	tie(agent.SysProcAttr)
	return agent.Start()
}

// unwatchedPipe is one that the runtime does not poll, so that a write wakes nobody while we do not read.
func unwatchedPipe() (read, write *os.File, _ error) {
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "output"), os.NewFile(uintptr(ends[1]), "output"), nil
}

// EndAsGroup has the end of a command's context kill its children too. Many agents are a script that starts a program.
func EndAsGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error {
		killGroup(command)
		return nil
	}
}

// A group's id is not given out again while it has members.
func killGroup(leader *exec.Cmd) { _ = syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }

// process is one that is alive.
type process struct {
	id, parent int
	// marked says that it has the run's marker in its environment.
	marked bool
}

// sweep ends a run's processes: first by asking, then by force, and again while they fork.
// Agents start commands in sessions of their own, so they are found by the marker, and by descent.
func sweep(f folder) {
	var known []int
	for started, asked := time.Now(), false; time.Since(started) < 2*grace; asked = true {
		known = family(processes(f.marker()), known)
		if len(known) == 0 {
			return
		}
		for _, id := range known {
			if time.Since(started) > grace {
				_ = syscall.Kill(id, syscall.SIGKILL) // it may just have ended
			} else if !asked {
				_ = syscall.Kill(id, syscall.SIGTERM)
			}
		}
		time.Sleep(goneEvery)
	}
}

// family returns the marked processes, those known from a moment ago, and all their descendants.
func family(all []process, known []int) (ids []int) {
	for grew := true; grew; {
		grew = false
		for _, p := range all {
			if !slices.Contains(ids, p.id) && (p.marked || slices.Contains(known, p.id) || slices.Contains(ids, p.parent)) {
				ids = append(ids, p.id)
				grew = true
			}
		}
	}
	return ids
}
