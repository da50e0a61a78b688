//go:build unix && !linux

package keeper

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

func tie(*syscall.SysProcAttr) {}

// processes lists those whose environment ps shows, which are this user's.
func processes(marker string) (all []process) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	ps := exec.CommandContext(ctx, "/bin/ps", "-x", "-E", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "state=", "-o", "command=")
	table, _ := ps.Output() // without it, the agent's own group is still ended
	for line := range strings.Lines(string(table)) {
		var p process
		var state string
		if _, err := fmt.Sscan(line, &p.id, &p.parent, &state); err == nil && state[0] != 'Z' {
			p.marked = strings.Contains(line, marker)
			all = append(all, p)
		}
	}
	return all
}
