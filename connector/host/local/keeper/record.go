// Package keeper runs an agent so that it outlives the connector.
//
// A keeper is this program again. It holds the agent's standard input, and appends all that
// goes either way to a spool file, so the connector can always tell what the agent was given.
// The two talk over a Unix socket: the connector sends records, and the keeper says when
// it has stored one, and when the spool has grown. No process id is ever stored.
package keeper

import (
	"encoding/binary"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Kinds of record. The spool is stored data, so they keep their values.
const (
	// kindOutput is some bytes of the agent's standard output.
	kindOutput = 'o'
	// kindInput is a tag, a line end, and a line for the agent. kindDurable is one that is on disk before the agent has it.
	kindInput   = 'i'
	kindDurable = 'd'
	// kindExit says how the agent ended. It is the last.
	kindExit = 'x'
	// These are only sent. Retiring ends the agent, and killing also all that it has started.
	kindRetire = 'r'
	kindKill   = 'k'
)

// What a keeper says on its socket.
const (
	sayStored = '+'
	sayGrown  = '!'
)

// A record is its kind, its time in milliseconds, the size of its data, and the data.
const headerBytes = 1 + 8 + 4

type header struct {
	kind byte
	at   time.Time
	size int
}

// encode uses room, if that is large enough.
func encode(room []byte, kind byte, at time.Time, data []byte) []byte {
	record := binary.BigEndian.AppendUint64(append(room[:0], kind), uint64(at.UnixMilli()))
	return append(binary.BigEndian.AppendUint32(record, uint32(len(data))), data...)
}

func readHeader(from io.Reader) (header, error) {
	var raw [headerBytes]byte
	_, err := io.ReadFull(from, raw[:])
	return header{kind: raw[0], at: time.UnixMilli(int64(binary.BigEndian.Uint64(raw[1:]))), size: int(binary.BigEndian.Uint32(raw[9:]))}, err
}

// folder holds one run. Its name marks the run's processes.
type folder string

func (f folder) spool() string   { return filepath.Join(string(f), "spool") }
func (f folder) address() string { return filepath.Join(string(f), "address") }

// marker is a variable that the agent, and all that it starts, inherits.
func (f folder) marker() string { return "AGENT_CONTROLLER_RUN=" + filepath.Base(string(f)) }

const tailBytes = 2 << 10

// Tail keeps the end of what is written to it.
type Tail struct {
	mu  sync.Mutex
	end []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = append(t.end, p...)
	t.end = append(t.end[:0], t.end[max(len(t.end)-tailBytes, 0):]...)
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.end), ""))
}
