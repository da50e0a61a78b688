package keeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	keepWord = "keep-agent"
	// grace is between asking an agent to end and killing it.
	grace = 2 * time.Second
	// With no connector, a keeper looks this often whether it is still wanted, and ends an agent that has been silent for abandonedAfter.
	lookEvery      = 2 * time.Second
	abandonedAfter = 24 * time.Hour
	// maxSocketPath is what macOS allows, which is the least.
	maxSocketPath = 103
	maxInputBytes = 256 << 20
	// maxUnread bounds the lines that wait for an agent which does not read.
	maxUnread = 256
)

// Whatever program holds a connector can be its keeper, with nothing to remember in its main.
// This also runs before most of that program's set-up, which keeps a keeper small.
func init() {
	if len(os.Args) > 3 && os.Args[1] == keepWord {
		runtime.GOMAXPROCS(1) // it only waits and copies, and each processor costs memory
		if err := keep(folder(os.Args[2]), os.Args[3:]); err != nil {
			fmt.Print(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

type keeper struct {
	folder folder
	agent  *exec.Cmd
	unread chan *io.SectionReader
	grown  chan struct{}
	// ending has kindRetire or kindKill, once either is wanted.
	ending chan byte
	// over closes when the agent is being ended.
	over chan struct{}
	// attached says each time that a connector comes, or goes.
	attached chan bool
	// storing is held while output is stored.
	storing sync.Mutex

	mu       sync.Mutex
	spool    *os.File
	size     int64
	activeAt time.Time
	// room spares each record an allocation. Those would soon treble a keeper's memory.
	room [headerBytes + readBytes]byte
}

// keep closes its standard output once the agent runs. Before that, an error is printed there.
func keep(f folder, words []string) error {
	stopping, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	k := &keeper{
		folder:   f,
		unread:   make(chan *io.SectionReader, maxUnread),
		grown:    make(chan struct{}, 1),
		ending:   make(chan byte, 1),
		attached: make(chan bool),
		over:     make(chan struct{}),
		activeAt: time.Now(),
	}
	var err error
	if k.spool, err = os.OpenFile(f.spool(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	listener, removeSocket, err := listen(f)
	if err != nil {
		return err
	}
	defer removeSocket()
	var stderr Tail
	k.agent = exec.CommandContext(context.Background(), words[0], words[1:]...)
	output, agentsEnd, err := unwatchedPipe()
	if err != nil {
		return err
	}
	k.agent.Stdout = agentsEnd
	k.agent.Env = append(os.Environ(), f.marker())
	k.agent.Stderr = &stderr
	k.agent.WaitDelay = grace / 4
	stdin, err := k.agent.StdinPipe()
	if err != nil {
		return err
	}
	if err := startTied(k.agent); err != nil {
		return err
	}
	_ = os.Stdout.Close() // whoever started us waits for this
	_ = agentsEnd.Close() // the agent has its own
	recorded := make(chan struct{})
	go func() {
		k.record(output)
		close(recorded)
	}()
	exited := make(chan struct{})
	go func() {
		_ = k.agent.Wait() // its ProcessState says how
		select {
		case <-recorded:
		case <-time.After(k.agent.WaitDelay): // something that it started has the pipe
		}
		k.storing.Lock() // for good, since the exit is the last record
		close(exited)
	}()
	go k.feed(stdin)
	go k.serve(listener)
	k.end(k.await(stopping, exited), stdin, exited)
	_, err = k.append(kindExit, []byte(k.agent.ProcessState.String()+"\n"+stderr.String()))
	return err
}

// listen opens the socket, in a private temporary folder if the run's own has too long a path.
func listen(f folder) (_ net.Listener, remove func(), _ error) {
	path := filepath.Join(string(f), "socket")
	remove = func() {}
	if len(path) > maxSocketPath {
		short, err := os.MkdirTemp("", "agentctl")
		if err != nil {
			return nil, nil, err
		}
		path = filepath.Join(short, "socket")
		remove = func() { _ = os.RemoveAll(short) }
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, nil, err
	}
	return listener, remove, os.WriteFile(f.address(), []byte(path), 0o600)
}

// await returns how the agent is to be ended. One that has ended by itself may have left a command running.
func (k *keeper) await(stopping context.Context, exited <-chan struct{}) byte {
	for attached := false; ; {
		var look <-chan time.Time
		if !attached {
			look = time.After(lookEvery)
		}
		select {
		case attached = <-k.attached:
		case how := <-k.ending:
			return how
		case <-exited:
			return kindKill
		case <-stopping.Done():
			return kindKill
		case <-look:
			if k.abandoned() {
				return kindKill
			}
		}
	}
}

func (k *keeper) abandoned() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, err := os.Stat(k.folder.spool())
	return errors.Is(err, os.ErrNotExist) || time.Since(k.activeAt) > abandonedAfter
}

func (k *keeper) end(how byte, stdin io.Closer, exited <-chan struct{}) {
	close(k.over)
	if how == kindKill {
		sweep(k.folder)
	} else {
		_ = stdin.Close() // most agents take that as their cue
		select {
		case <-exited:
		case <-time.After(grace):
		}
	}
	killGroup(k.agent)
	<-exited
}

func (k *keeper) wantEnd(how byte) {
	select {
	case k.ending <- how:
	default:
	}
}

// append returns where the record ends.
func (k *keeper) append(kind byte, data []byte) (end int64, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.activeAt = time.Now()
	record := encode(k.room[:], kind, k.activeAt, data)
	if _, err = k.spool.WriteAt(record, k.size); err != nil {
		_ = k.spool.Truncate(k.size) // a reader stops at a part of a record too
		return 0, err
	}
	k.size += int64(len(record))
	return k.size, nil
}

func (k *keeper) feed(stdin io.Writer) {
	for line := range k.unread {
		_, _ = io.Copy(stdin, line) // an agent that has closed its input is about to end
	}
}

// serve takes one connector at a time, so that all which the last one sent is stored before the next reads the spool.
func (k *keeper) serve(listener net.Listener) {
	for {
		connector, err := listener.Accept()
		if err != nil {
			return
		}
		k.setAttached(true)
		gone := make(chan struct{})
		go k.ring(connector, gone)
		for k.say(connector, sayStored) {
			if k.take(connector) != nil {
				break
			}
		}
		close(gone)
		_ = connector.Close()
		k.setAttached(false)
	}
}

func (k *keeper) setAttached(attached bool) {
	k.mu.Lock()
	k.activeAt = time.Now()
	k.mu.Unlock()
	select {
	case k.attached <- attached:
	case <-k.over:
	}
}

func (*keeper) say(connector net.Conn, word byte) bool {
	_, err := connector.Write([]byte{word})
	return err == nil
}

func (k *keeper) ring(connector net.Conn, gone <-chan struct{}) {
	for {
		select {
		case <-k.grown:
			k.say(connector, sayGrown)
		case <-gone:
			return
		}
	}
}

// take reads one record of the connector's. A line is stored before the agent can have it.
func (k *keeper) take(connector io.Reader) error {
	head, err := readHeader(connector)
	if err != nil {
		return err
	}
	if head.kind == kindRetire || head.kind == kindKill {
		k.wantEnd(head.kind)
		return nil
	}
	if head.size > maxInputBytes || len(k.unread) == maxUnread {
		k.wantEnd(kindKill)
		return errors.New("the agent cannot take this line")
	}
	data := make([]byte, head.size)
	if _, err := io.ReadFull(connector, data); err != nil {
		return err
	}
	end, err := k.append(head.kind, data)
	if err != nil {
		k.wantEnd(kindKill)
		return err
	}
	if head.kind == kindDurable {
		if err := k.spool.Sync(); err != nil {
			k.wantEnd(kindKill)
			return err
		}
	}
	lineBytes := int64(len(data) - bytes.IndexByte(data, '\n') - 1)
	k.unread <- io.NewSectionReader(k.spool, end-lineBytes, lineBytes)
	return nil
}
