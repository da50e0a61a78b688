package tools

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// pipeWait is for a child that outlives its parent with the pipes still open.
const pipeWait = time.Second

var errTooMuch = errors.New("too much output")

// command is killed, with all that it has started, when ctx ends.
func (s Source) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.Command, slices.Concat(s.Args, args)...)
	command.Env = s.environment()
	command.Dir = s.Folder
	command.WaitDelay = pipeWait
	if command.Dir == "" {
		command.Dir, _ = os.UserHomeDir() // and not wherever the connector happened to start
	}
	ownGroup(command)
	command.Cancel = func() error { return killGroup(command) }
	return command
}

// bounded keeps the start of an output, and says so once there is more.
type bounded struct {
	limit int
	full  func()

	mu   sync.Mutex
	kept bytes.Buffer
}

func (b *bounded) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := b.limit - b.kept.Len()
	b.kept.Write(p[:min(len(p), room)])
	if len(p) > room && b.full != nil {
		b.full()
	}
	return len(p), nil
}

func (b *bounded) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.kept.String()
}
