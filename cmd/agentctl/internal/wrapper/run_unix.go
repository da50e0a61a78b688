//go:build linux || darwin

package wrapper

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"agentcontroller/connector/terminals"
)

const (
	chunkBytes = 4096
	// A program that has stopped or ended has no more output after quietFor. Its children get at most drainWithin.
	quietFor    = 50 * time.Millisecond
	drainWithin = 5 * time.Second
)

// relay joins the user's terminal to the program's.
type relay struct {
	// inner is our end of the program's terminal.
	inner *os.File
	// original is how the user's terminal was set.
	original *term.State
	typist   *typist
	// outputSteps is odd while output is being written. outputEnded closes after the last.
	outputSteps atomic.Int64
	outputEnded chan struct{}
}

// Run runs a program and ends as it does. It returns only if that cannot start.
func Run(options Options) error {
	if !term.IsTerminal(syscall.Stdin) || !term.IsTerminal(syscall.Stdout) {
		return Become(options.Command)
	}
	if _, err := exec.LookPath(options.Command[0]); err != nil {
		return err
	}
	original, err := term.GetState(syscall.Stdin)
	if err != nil {
		return fmt.Errorf("read the terminal's settings: %w", err)
	}
	inner, device, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal for %s: %w", options.Command[0], err)
	}
	if err := term.Restore(int(device.Fd()), original); err != nil {
		return fmt.Errorf("copy the terminal's settings: %w", err)
	}
	r := &relay{inner: inner, original: original, typist: newTypist(inner), outputEnded: make(chan struct{})}
	signals := catchSignals()
	disturbed := make(chan os.Signal, 2)
	signal.Notify(disturbed, syscall.SIGWINCH, syscall.SIGCONT)
	r.takeTerminal()
	leader, err := startLeader(slices.Concat(options.Leader, options.Command), device)
	if err != nil {
		r.restoreTerminal()
		return err
	}
	connector := &link{typist: r.typist, hello: terminals.Keyboard{PID: os.Getpid(), Device: device.Name()}}
	go r.copyOutput()
	go r.copyKeys(leader)
	go connector.keep(options.Sockets)
	changes := watchProcess(leader.Pid)
	for {
		select {
		case caught := <-signals:
			_ = leader.Signal(caught) // it may have ended
		case <-disturbed:
			r.takeTerminal()
		case status := <-changes:
			r.drain()
			r.restoreTerminal()
			if !status.Stopped() {
				exitAs(status)
			}
			connector.whileSuspended(func() {
				_ = syscall.Kill(0, syscall.SIGTSTP) // the whole job, as Ctrl-Z would
				time.Sleep(signalDelay)
				r.takeTerminal()
			})
			_ = leader.Signal(syscall.SIGCONT) // it may have ended
		}
	}
}

func startLeader(command []string, device *os.File) (*os.Process, error) {
	defer device.Close()
	leader := exec.Command(command[0], command[1:]...) //nolint:noctx // signals are passed on instead
	leader.Stdin = device
	leader.Stdout = device
	leader.Stderr = os.Stderr
	if term.IsTerminal(syscall.Stderr) {
		leader.Stderr = device
	}
	leader.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	err := leader.Start()
	return leader.Process, err
}

// takeTerminal has the user's terminal pass on every key, and gives the program its size. It fails only for one that has closed.
func (r *relay) takeTerminal() {
	_, _ = term.MakeRaw(syscall.Stdin)
	if size, err := pty.GetsizeFull(os.Stdin); err == nil {
		r.typist.screen.resize(int(size.Cols), int(size.Rows))
		_ = pty.Setsize(r.inner, size)
	}
}

func (r *relay) restoreTerminal() { _ = term.Restore(syscall.Stdin, r.original) } // it may have closed

func (r *relay) copyOutput() {
	defer close(r.outputEnded)
	chunk := make([]byte, chunkBytes)
	for {
		n, err := r.inner.Read(chunk)
		if err != nil {
			return
		}
		r.outputSteps.Add(1)
		r.typist.sawOutput(chunk[:n])
		_, _ = os.Stdout.Write(chunk[:n]) // if the terminal has closed, the program is about to hear
		r.outputSteps.Add(1)
	}
}

func (r *relay) copyKeys(leader *os.Process) {
	chunk := make([]byte, chunkBytes)
	for {
		n, err := os.Stdin.Read(chunk)
		if err != nil {
			_ = leader.Signal(syscall.SIGHUP) // it may have ended
			return
		}
		r.typist.passOn(chunk[:n])
	}
}

// drain waits until the user has the program's last words.
func (r *relay) drain() {
	for deadline := time.Now().Add(drainWithin); time.Now().Before(deadline); {
		before := r.outputSteps.Load()
		select {
		case <-r.outputEnded:
			return
		case <-time.After(quietFor):
		}
		if before%2 == 0 && r.outputSteps.Load() == before {
			return
		}
	}
}
