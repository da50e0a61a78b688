//go:build unix && !linux

package jobs

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// living lists the processes of a session, but for those that only wait to be reaped.
func living(session int) (ids []int) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	table, _ := exec.CommandContext(ctx, "/bin/ps", "-A", "-o", "pid=", "-o", "state=").Output() // without it, signalAll still reaches the shell's own group
	for line := range strings.Lines(string(table)) {
		var id int
		var state string
		if _, err := fmt.Sscan(line, &id, &state); err != nil || state[0] == 'Z' {
			continue
		}
		if own, err := unix.Getsid(id); err == nil && own == session {
			ids = append(ids, id)
		}
	}
	return ids
}
