package keeper

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

func tie(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }

// processes lists this user's. Any of them may end while it is read.
func processes(marker string) (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environment, err := os.ReadFile("/proc/" + entry.Name() + "/environ")
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// After its name come its state and its parent.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 2 || string(fields[0]) == "Z" {
			continue
		}
		parent, _ := strconv.Atoi(string(fields[1]))
		all = append(all, process{id: id, parent: parent, marked: bytes.Contains(environment, []byte(marker+"\x00"))})
	}
	return all
}
