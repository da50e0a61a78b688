package codex

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// lockedAmong asks the kernel's list. To try a lock ourselves could make Codex fail to get it.
func lockedAmong(paths []string) (locked []string) {
	if len(paths) == 0 {
		return nil
	}
	inodes, whole := lockedInodes()
	if !whole {
		more, _ := lockedInodes()
		inodes = append(inodes, more...)
	}
	for _, path := range paths {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil && slices.Contains(inodes, strconv.FormatUint(stat.Ino, 10)) {
			locked = append(locked, path)
		}
	}
	return locked
}

// lockedInodes leaves out the device, which some file systems number otherwise here than in stat.
// A long list comes in pieces, and may lose a line if it changes between two.
func lockedInodes() (inodes []string, whole bool) {
	const kindField, fileField, onePiece = 1, 5, 3 << 10
	list, _ := os.ReadFile("/proc/locks") // without it no session seems held, and Codex itself refuses a second writer
	for line := range strings.Lines(string(list)) {
		if fields := strings.Fields(line); len(fields) > fileField && fields[kindField] == "FLOCK" {
			file := fields[fileField]
			inodes = append(inodes, file[strings.LastIndexByte(file, ':')+1:])
		}
	}
	return inodes, len(list) < onePiece
}
