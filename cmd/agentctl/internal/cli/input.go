package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
)

// Ask reads one line, or nothing if ctx ends first.
func Ask(ctx context.Context, question string) string {
	fmt.Fprint(os.Stderr, question)
	// At the end of input, what came is the answer.
	line, _ := ReadUntilSignal(ctx, func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') })
	return strings.TrimSpace(string(line))
}

// ReadUntilSignal leaves a read of standard input behind when ctx ends, since it cannot be interrupted.
func ReadUntilSignal(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Confirm asks a question whose default is no.
func Confirm(ctx context.Context, question string) bool {
	return strings.HasPrefix(strings.ToLower(Ask(ctx, question+" [y/N] ")), "y")
}
