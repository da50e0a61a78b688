package tty

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Of returns the device of a process's terminal, or nothing.
func Of(pid int) string {
	device, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", pid)) // one that has ended has none
	if !strings.HasPrefix(device, "/dev/pts/") && !strings.HasPrefix(device, "/dev/tty") {
		return ""
	}
	return device
}

// Lives reports whether a process runs. started, if known, tells it from a later one with its id.
func Lives(pid int, started string) bool {
	const stateField, startField = 0, 19
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // one that has ended has none
	fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])
	return len(fields) > startField && fields[stateField] != "Z" && (started == "" || fields[startField] == started)
}

// Running lists the processes of a program that work in a folder.
func Running(program, folder string) (pids []int) {
	names, _ := filepath.Glob("/proc/[0-9]*/comm") // the pattern is sound
	for _, path := range names {
		name, _ := os.ReadFile(path) // it may have ended since
		if strings.TrimSpace(string(name)) != program {
			continue
		}
		working, _ := os.Readlink(filepath.Join(filepath.Dir(path), "cwd"))
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && working == folder {
			pids = append(pids, pid)
		}
	}
	return pids
}
