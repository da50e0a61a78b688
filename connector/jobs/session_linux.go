package jobs

import (
	"os"
	"strconv"
	"strings"
)

// living lists the processes of a session, but for those that only wait to be reaped.
func living(session int) (ids []int) {
	entries, _ := os.ReadDir("/proc") // without it, signalAll still reaches the shell's own group
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // it may just have ended
		// After its name come its state, parent, group and session.
		fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
		if len(fields) > 3 && fields[0] != "Z" && fields[3] == strconv.Itoa(session) {
			ids = append(ids, id)
		}
	}
	return ids
}
