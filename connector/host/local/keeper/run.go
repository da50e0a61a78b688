package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"time"
)

// answerWithin bounds each wait for a keeper.
const answerWithin = 30 * time.Second

// ErrGone means that a run's keeper has ended, or is taken to have. Its spool says what the agent was given.
var ErrGone = errors.New("the agent's keeper has ended")

// Run is the connector's hold on one agent's process. Only its channels may be used by two goroutines at once.
type Run struct {
	*Spool
	// Grown has a value when the spool may have more. Gone closes when the keeper has ended, or we have let go.
	Grown, Gone chan struct{}

	folder folder
	socket net.Conn
	stored chan struct{}
}

// Start runs an agent in workFolder, and keeps its run in a new folder whose name no other run has.
func Start(runFolder, workFolder string, words, environment []string) (*Run, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(runFolder, 0o700); err != nil {
		return nil, err
	}
	process := exec.CommandContext(context.Background(), self, append([]string{keepWord, runFolder}, words...)...)
	process.Dir = workFolder
	process.Env = environment
	detach(process)
	said, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	tooSlow := time.AfterFunc(answerWithin, func() { _ = process.Process.Kill() })
	failure, _ := io.ReadAll(said) // a keeper that could not speak is found gone below
	tooSlow.Stop()
	go process.Wait() //nolint:errcheck // it may outlast us, and its spool says how it ended
	if len(failure) > 0 {
		return nil, errors.New(string(failure))
	}
	return Attach(runFolder), nil
}

// Attach takes up a run. If its keeper has ended, Gone is closed already.
func Attach(runFolder string) *Run {
	f := folder(runFolder)
	r := &Run{Spool: &Spool{path: f.spool()}, Grown: make(chan struct{}, 1), Gone: make(chan struct{}), folder: f, stored: make(chan struct{}, 1)}
	address, _ := os.ReadFile(f.address()) // with none, the dial fails
	socket, err := (&net.Dialer{Timeout: answerWithin}).DialContext(context.Background(), "unix", string(address))
	if err != nil {
		close(r.Gone)
		return r
	}
	r.socket = socket
	go r.listen()
	_ = r.awaitStored() // Gone says so too
	return r
}

func (r *Run) listen() {
	defer close(r.Gone)
	words := make([]byte, 256)
	for {
		n, err := r.socket.Read(words)
		for _, word := range words[:n] {
			heard := r.Grown
			if word == sayStored {
				heard = r.stored
			}
			select {
			case heard <- struct{}{}:
			default:
			}
		}
		if err != nil {
			return
		}
	}
}

// awaitStored gives up a keeper that does not answer. It ends by itself once its folder is deleted.
func (r *Run) awaitStored() error {
	limit := time.NewTimer(answerWithin)
	defer limit.Stop()
	select {
	case <-r.stored:
		return nil
	case <-r.Gone:
	case <-limit.C:
		r.Detach()
	}
	return ErrGone
}

func (r *Run) send(kind byte, data []byte) error {
	if r.socket == nil {
		return ErrGone
	}
	_ = r.socket.SetWriteDeadline(time.Now().Add(answerWithin)) // the write fails too on a closed socket
	if _, err := r.socket.Write(encode(nil, kind, time.Now(), data)); err != nil {
		r.Detach()
		return fmt.Errorf("%w: %w", ErrGone, err)
	}
	return r.awaitStored()
}

// Send gives the agent a line, which ends with a line end. When it returns nil, the spool has the line and its tag.
// A durable line is on disk before the agent has it, so that not even a power cut hides it.
func (r *Run) Send(tag string, line []byte, durable bool) error {
	kind := byte(kindInput)
	if durable {
		kind = kindDurable
	}
	return r.send(kind, append([]byte(tag+"\n"), line...))
}

// Retire ends the agent, and leaves alone what it has set running on purpose, such as a server. Gone closes soon after.
func (r *Run) Retire() { _ = r.send(kindRetire, nil) }

// Kill ends the agent, and all that it has started. Gone closes soon after.
func (r *Run) Kill() { _ = r.send(kindKill, nil) }

// Detach lets go, and leaves the agent running.
func (r *Run) Detach() {
	if r.socket != nil {
		_ = r.socket.Close() // nothing is buffered
	}
	<-r.Gone
	r.Close()
}

// Sweep ends the processes that a keeper which was killed has left behind.
func (r *Run) Sweep() { sweep(r.folder) }

// Remove deletes the run's folder, once its keeper has gone.
func (r *Run) Remove() error {
	r.Detach()
	return os.RemoveAll(string(r.folder))
}
