package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/settings"
)

const (
	filePlaceholder = "{file}"
	longestRun      = 3 * time.Minute
)

func (t *Transcriber) useCommand(s settings.Media) {
	t.Engine = media.Engine{Name: "command", Language: s.TranscriptionLanguage}
	words, err := shell.Fields(s.TranscriptionCommand, nil)
	if err == nil && len(words) == 0 {
		err = errors.New("it is empty")
	}
	if err == nil {
		t.Model = filepath.Base(words[0])
		_, err = exec.LookPath(words[0])
	}
	if err != nil {
		t.Unusable = fmt.Sprintf(
			"TRANSCRIPTION_COMMAND cannot be run: %v. Set it to a program that prints the text of %s. A pipeline needs sh -c.",
			err,
			filePlaceholder,
		)
	}
	removeLeftovers()
	t.hear = func(ctx context.Context, clip Clip, _ time.Time) (media.Heard, error) {
		text, err := run(ctx, slices.Clone(words), clip)
		return media.Heard{Text: text, Timings: map[string]any{}}, err
	}
}

// run gives the program the recording as a file and on standard input. Nothing that a user wrote gets into its arguments.
func run(ctx context.Context, words []string, clip Clip) (string, error) {
	// The name is the same for each attempt, so the next one removes what a crash has left.
	path := filepath.Join(os.TempDir(), "agentctl-"+clip.FileName())
	_ = os.Remove(path)
	removeLeftovers()
	defer os.Remove(path)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := file.WriteAt(clip.Data, 0); err != nil {
		return "", err
	}
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], filePlaceholder, path)
	}
	var text, log tail
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdin = file
	cmd.Stdout = &text
	cmd.Stderr = &log
	cmd.WaitDelay = time.Second
	endWithChildren(cmd)
	err = cmd.Run()
	switch exit, ran := errors.AsType[*exec.ExitError](err); {
	case err == nil && text.cut:
		return "", fail(media.Provider, false, "TRANSCRIPTION_COMMAND printed over %d bytes. It must print only the text.", maxReplyBytes)
	case err == nil:
		return strings.ToValidUTF8(string(text.data), ""), nil
	case !ran:
		return "", fail(media.Configuration, false, "TRANSCRIPTION_COMMAND cannot be run: %v.", err)
	case exit.ExitCode() == 126, exit.ExitCode() == 127: // a shell that found no such program
		return "", fail(media.Configuration, false, "TRANSCRIPTION_COMMAND ended with %v: %s", exit, log.lastLine())
	default:
		return "", fail(media.Provider, !exit.Exited(), "TRANSCRIPTION_COMMAND ended with %v: %s", exit, log.lastLine())
	}
}

// removeLeftovers deletes what a crash left of recordings that had no next attempt. A younger file may be another gateway's, and in use.
func removeLeftovers() {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), "agentctl-media_*")) // the pattern is valid
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > longestRun {
			_ = os.Remove(path) // another user's cannot be removed
		}
	}
}

// tail keeps the end of a program's output.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if len(t.data) > maxReplyBytes {
		t.data = slices.Clone(t.data[len(t.data)-maxReplyBytes/2:])
		t.cut = true
	}
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := strings.TrimSpace(string(t.data))
	return quote(text[strings.LastIndex(text, "\n")+1:])
}
