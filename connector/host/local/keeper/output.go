package keeper

import (
	"bytes"
	"io"
	"os"
	"time"
)

const (
	proseVariable = "AGENT_CONTROLLER_PROSE"
	// Each word of a reply would wake a keeper and the connector, which costs more than all that they do with it. So once
	// flowingAfter reads in a row have ended in prose, the next words gather in the pipe. Whatever follows them waits as long.
	flowingAfter = 8
	gatherFor    = 100 * time.Millisecond
	// A read of plentyBytes is followed by another at once, so that a full pipe holds no agent up.
	plentyBytes = 12 << 10
	readBytes   = 32 << 10
	// roomEvery is how often the agent's words are offered again to a full disk.
	roomEvery = time.Second
)

// Prose is a variable for Start. It names what marks an agent's line as only a few more words of its reply.
func Prose(mark string) string { return proseVariable + "=" + mark }

// flow follows whether an agent is in the middle of a long reply.
type flow struct {
	mark  []byte
	reads int
}

// mayGather is given each read, and reports whether the next can wait.
func (f *flow) mayGather(read []byte) bool {
	lines, whole := bytes.CutSuffix(read, []byte("\n"))
	last := lines[bytes.LastIndexByte(lines, '\n')+1:]
	if len(f.mark) == 0 || !whole || !bytes.Contains(last, f.mark) {
		f.reads = 0
		return false
	}
	f.reads++
	return f.reads >= flowingAfter && len(read) < plentyBytes
}

// record stores the agent's output until that ends.
func (k *keeper) record(output io.Reader) {
	prose := flow{mark: []byte(os.Getenv(proseVariable))}
	buffer := make([]byte, readBytes)
	for {
		size, err := output.Read(buffer)
		if err != nil || !k.store(buffer[:size]) {
			return
		}
		if prose.mayGather(buffer[:size]) {
			time.Sleep(gatherFor)
		}
	}
}

// store holds the agent up while the disk is full, since nobody could follow it.
func (k *keeper) store(output []byte) bool {
	k.storing.Lock()
	defer k.storing.Unlock()
	for {
		if _, err := k.append(kindOutput, output); err == nil {
			break
		}
		select {
		case <-time.After(roomEvery):
		case <-k.over:
			return false
		}
	}
	select {
	case k.grown <- struct{}{}:
	default:
	}
	return true
}
