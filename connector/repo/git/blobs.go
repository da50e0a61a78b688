package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Blobs reads stored files through one git, where starting one for each would take most of the time.
type Blobs struct {
	repo *Repo
	// stop is nil while no git runs.
	stop    func()
	asks    io.Writer
	answers *bufio.Reader
}

// Blobs must be closed. It starts nothing until it is read.
func (r *Repo) Blobs() *Blobs { return &Blobs{repo: r} }

// Close ends its git.
func (b *Blobs) Close() {
	if b.stop != nil {
		b.stop()
		b.stop = nil
	}
}

// Read takes a hash. It fails with an *Error if the repository lacks that.
func (b *Blobs) Read(ctx context.Context, id string) ([]byte, error) {
	if b.stop == nil {
		if err := b.start(ctx); err != nil {
			return nil, err
		}
	}
	data, err := b.exchange(id)
	if err != nil {
		b.Close() // it may have ended, or be halfway through an answer
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return data, err
}

func (b *Blobs) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxRead)
	command := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=", "cat-file", "--batch")
	command.Dir = b.repo.Folder
	command.Env = slices.Concat(b.repo.Environment, readVariables)
	command.WaitDelay = pipeWait
	asks, err := command.StdinPipe()
	var answers io.Reader
	if err == nil {
		answers, err = command.StdoutPipe()
	}
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		cancel()
		return err
	}
	b.asks = asks
	b.answers = bufio.NewReader(answers)
	b.stop = func() {
		cancel()
		_ = command.Wait() // it was killed
	}
	return nil
}

func (b *Blobs) exchange(id string) ([]byte, error) {
	_, _ = fmt.Fprintln(b.asks, id) // if that fails, no answer comes
	header, _ := b.answers.ReadString('\n')
	_, length, found := strings.Cut(strings.TrimSuffix(header, "\n"), " blob ")
	size, err := strconv.Atoi(length)
	switch {
	case !found || err != nil:
		// In a partial clone, git ends where it would otherwise say so.
		return nil, &Error{ExitCode: 1, Output: "the repository lacks the file " + id}
	case size > maxOutputBytes:
		return nil, errTooMuch
	}
	data := make([]byte, size+len("\n"))
	_, err = io.ReadFull(b.answers, data)
	return data[:size], err
}
