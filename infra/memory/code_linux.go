package memory

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"golang.org/x/sys/unix"
)

// shedStartUpCode hands the program's code back to the system's cache, from where what is still in use is mapped again.
// Starting runs a little of every package, and the system maps far more around each page that is touched.
func shedStartUpCode() {
	mappings, _ := os.ReadFile("/proc/self/maps") // without them nothing is shed
	here := reflect.ValueOf(shedStartUpCode).Pointer()
	for line := range strings.Lines(string(mappings)) {
		var from, to, offset uintptr
		var permissions, device string
		var inode uint64
		_, _ = fmt.Sscanf(line, "%x-%x %s %x %s %d", &from, &to, &permissions, &offset, &device, &inode)
		// Only what is read-only and in a file can be read from there again.
		if from <= here && here < to && permissions == "r-xp" && inode != 0 {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED) // only advice
		}
	}
}
