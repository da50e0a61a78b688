package tty

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Of returns the device of a process's terminal, or nothing.
func Of(pid int) string {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || process.Eproc.Tdev == -1 {
		return ""
	}
	return fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(uint32(process.Eproc.Tdev))))
}

// Lives reports whether a process runs.
func Lives(pid int, _ string) bool { return pid > 0 && unix.Kill(pid, 0) == nil }

// Running lists the user's processes of a program. macOS does not say where they work.
func Running(program, _ string) (pids []int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid()) // then none is known
	for _, process := range processes {
		if unix.ByteSliceToString(process.Proc.P_comm[:]) == program {
			pids = append(pids, int(process.Proc.P_pid))
		}
	}
	return pids
}
