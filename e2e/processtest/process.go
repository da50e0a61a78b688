// Package processtest runs a program for a test, and waits for what it does.
package processtest

import (
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// patience bounds a wait that should end soon. It measures nothing.
	patience  = 90 * time.Second
	pollPause = 10 * time.Millisecond
)

var qrCode = regexp.MustCompile(`(?m)^[ █▀▄]*\n`)

// Output can be read while it is being written.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Process is a run of a program.
type Process struct {
	Cmd            *exec.Cmd
	Stdout, Stderr Output
	// Exited is closed when it has.
	Exited chan struct{}
	t      *testing.T
}

// Start runs a command until the test ends at the latest. It keeps the output, but for a Stdout that the command already has.
func Start(t *testing.T, command *exec.Cmd) *Process {
	p := &Process{t: t, Cmd: command, Exited: make(chan struct{})}
	if command.Stdout == nil {
		command.Stdout = &p.Stdout
	}
	command.Stderr = &p.Stderr
	require.NoError(t, command.Start())
	go func() {
		_ = command.Wait() // Exits judges how it ended
		close(p.Exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%.200s\n%.3000s", strings.Join(command.Args[1:], " "), qrCode.ReplaceAllString(p.All(), ""))
		}
	})
	return p
}

// All is what it has printed on both streams.
func (p *Process) All() string { return p.Stdout.String() + p.Stderr.String() }

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended
	<-p.Exited
}

// Interrupt asks it to end, and waits for it to succeed.
func (p *Process) Interrupt() {
	p.t.Helper()
	require.NoError(p.t, p.Cmd.Process.Signal(syscall.SIGTERM))
	p.Exits(0)
}

// Ended reports whether it has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.Exited:
		return true
	default:
		return false
	}
}

// Exits waits for this exit code.
func (p *Process) Exits(code int) *Process {
	p.t.Helper()
	select {
	case <-p.Exited:
	case <-time.After(patience):
		require.FailNow(p.t, "gave up waiting until it has exited")
	}
	require.Equal(p.t, code, p.Cmd.ProcessState.ExitCode(), p.All())
	return p
}

// Prints waits for a pattern in the output, and returns its last group.
func (p *Process) Prints(pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	ticker := time.NewTicker(pollPause)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); ; <-ticker.C {
		ended := p.Ended()
		if match := wanted.FindStringSubmatch(p.All()); match != nil {
			return match[len(match)-1]
		}
		require.False(p.t, ended, "it exited without printing %s:\n%s", pattern, p.All())
		require.True(p.t, time.Now().Before(deadline), "gave up waiting until it prints %s", pattern)
	}
}
