package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/wire"
)

func promptText(ctx context.Context, args []string) (string, error) {
	text, err := joinWithInput(ctx, args)
	text = strings.TrimSpace(text)
	switch {
	case err != nil:
		return "", err
	case text == "":
		return "", cli.Misuse("the prompt is empty")
	case wire.Length(text) > command.MaxPrompt:
		return "", fmt.Errorf("the prompt is over the limit of %d characters", command.MaxPrompt)
	case !utf8.ValidString(text):
		return "", errors.New("the prompt is not UTF-8. Save it as UTF-8")
	default:
		return text, nil
	}
}

// joinWithInput puts standard input in the place of a -, as a paragraph of its own.
func joinWithInput(ctx context.Context, args []string) (string, error) {
	dash := slices.Index(args, "-")
	if dash < 0 && inputIsWaiting() {
		return "", cli.Misuse("standard input has text that would not be sent. To send it, add - to the arguments; to leave it, add < %s", os.DevNull)
	}
	if dash < 0 {
		return strings.Join(args, " "), nil
	}
	before := args[:dash]
	after := args[dash+1:]
	if slices.Contains(after, "-") {
		return "", cli.Misuse("give - only once, since it stands for standard input")
	}
	input, err := readInput(ctx)
	return strings.Join(before, " ") + "\n\n" + input + "\n\n" + strings.Join(after, " "), err
}

func readInput(ctx context.Context) (string, error) {
	data, err := cli.ReadUntilSignal(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, httpapi.MaxBodyBytes+1)) })
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n")
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	switch {
	case ctx.Err() != nil:
		return "", errors.New("interrupted; nothing was sent")
	case err != nil:
		return "", err
	case len(data) > httpapi.MaxBodyBytes:
		return "", fmt.Errorf("standard input is over the limit of %d characters", command.MaxPrompt)
	case text == "":
		return "", cli.Misuse("standard input is empty")
	default:
		return text, nil
	}
}

// inputIsWaiting neither waits nor reads: a pipe may stay open and silent, and its text may be for a shell's loop.
func inputIsWaiting() bool {
	info, err := os.Stdin.Stat()
	switch {
	case err != nil:
		return false
	case info.Mode().IsRegular():
		offset, err := os.Stdin.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	default:
		return info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 && pipeHasBytes(os.Stdin)
	}
}
