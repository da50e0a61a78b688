// Package program runs one of the user's programs with nobody at the keyboard, so that it can outlive the connector.
//
// Its input and output are files, so the connector's death neither cuts the one short nor breaks the other.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
)

const (
	// maxLogBytes is the size at which what has been printed so far is dropped.
	maxLogBytes    = 16 << 20
	maxAnswerBytes = 16 << 20
	tailBytes      = 64 << 10
	// grace lets a program that is asked to end remove its lock files.
	grace = 3 * time.Second
	poll  = 50 * time.Millisecond
)

// The files of a Desk.
const (
	inputFile  = "input"
	answerFile = "answer"
	logFile    = "log"
	pidFile    = "pid"
)

// ErrTooSlow is the error of a program that was ended at its limit.
var ErrTooSlow = errors.New("it did not end in time, and was stopped")

// unattended keeps Git, SSH, GnuPG and gh from asking anyone anything.
var unattended = []string{
	"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "GPG_TTY=", "DISPLAY=", "WAYLAND_DISPLAY=",
	"GIT_EDITOR=:", "GIT_MERGE_AUTOEDIT=no", "GIT_PAGER=cat", "GH_PROMPT_DISABLED=1", "NO_COLOR=1",
}

// Desk is a folder of ours in which programs run one after another.
type Desk string

// Call is one run.
type Call struct {
	// Command has its program, folder and environment.
	Command *exec.Cmd
	Input   string
	Limit   time.Duration
	// Answers keeps standard output apart, for a caller that reads it.
	Answers bool
}

// Result is what a program printed, and how it ended.
type Result struct {
	ExitCode int
	Answer   []byte
	// Output is the end of the rest, fit to be shown.
	Output string
}

// Command is a program in a folder. Run ends it, so it has no context of its own.
func Command(folder string, environment []string, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), name, args...)
	command.Dir = folder
	command.Env = slices.Concat(environment, unattended)
	detach(command)
	return command
}

// Path names a file on the desk.
func (d Desk) Path(name string) string { return filepath.Join(string(d), name) }

// Run returns no error for a program that ended by itself, whatever its exit code.
func (d Desk) Run(ctx context.Context, call Call) (result Result, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if err := d.start(call); err != nil {
		return result, err
	}
	pid := call.Command.Process.Pid
	_ = os.WriteFile(d.Path(pidFile), []byte(strconv.Itoa(pid)), 0o600) // without it, Settle goes by the log's lock alone
	exited := make(chan struct{})
	go func() {
		_ = call.Command.Wait() // its state has the exit code
		close(exited)
	}()
	if err = d.watch(ctx, exited, call.Limit); err != nil {
		askToEnd(pid)
		_ = d.watch(context.WithoutCancel(ctx), exited, grace) // it is killed either way
	}
	killGroup(pid)
	<-exited
	_ = os.Remove(d.Path(pidFile)) // Settle also checks that it lives
	result = Result{ExitCode: call.Command.ProcessState.ExitCode(), Output: d.Output()}
	if err == nil && call.Answers {
		result.Answer, err = readEnd(d.Path(answerFile), maxAnswerBytes)
	}
	return result, err
}

func (d Desk) start(call Call) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	for _, name := range []string{inputFile, answerFile, logFile, pidFile} {
		_ = os.Remove(d.Path(name)) // a daemon that an earlier program started may still have it open
	}
	if err := os.WriteFile(d.Path(inputFile), []byte(call.Input), 0o600); err != nil {
		return err
	}
	input, err := os.Open(d.Path(inputFile))
	if err != nil {
		return err
	}
	defer input.Close()
	log, err := d.create(logFile)
	if err != nil {
		return err
	}
	defer log.Close()
	call.Command.Stdin = input
	call.Command.Stdout = log
	call.Command.Stderr = log
	if call.Answers {
		answer, err := d.create(answerFile)
		if err != nil {
			return err
		}
		defer answer.Close()
		call.Command.Stdout = answer
	}
	if err := markInUse(log); err != nil {
		return err
	}
	return call.Command.Start()
}

func (d Desk) create(name string) (*os.File, error) {
	return os.OpenFile(d.Path(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
}

func (d Desk) watch(ctx context.Context, exited <-chan struct{}, limit time.Duration) error {
	late := time.NewTimer(limit)
	defer late.Stop()
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	for {
		select {
		case <-exited:
			return nil
		case <-late.C:
			return ErrTooSlow
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			d.boundLog()
		}
	}
}

func (d Desk) boundLog() {
	if info, err := os.Stat(d.Path(logFile)); err == nil && info.Size() > maxLogBytes {
		_ = os.Truncate(d.Path(logFile), 0) // the next look tries again
	}
}

// Settle waits for a program that an earlier connector left running, until it has run for the limit, and then ends it.
func (d Desk) Settle(ctx context.Context, limit time.Duration) error {
	started, err := os.Stat(d.Path(inputFile))
	if err != nil || !inUse(d.Path(logFile)) {
		return nil //nolint:nilerr // nothing was started
	}
	text, _ := os.ReadFile(d.Path(pidFile)) // there is none if the crash came just as it started
	pid, _ := strconv.Atoi(string(text))
	awaitEnd := func(within time.Duration) {
		for end := time.Now().Add(within); ctx.Err() == nil && time.Now().Before(end); time.Sleep(poll) {
			if !inUse(d.Path(logFile)) || (pid > 0 && !isAlive(pid)) {
				return
			}
			d.boundLog()
		}
	}
	awaitEnd(min(limit, limit-time.Since(started.ModTime())))
	if ctx.Err() == nil && pid > 0 && inUse(d.Path(logFile)) {
		askToEnd(pid)
		awaitEnd(grace)
		killGroup(pid)
	}
	return ctx.Err()
}

var (
	urlCredentials = lazy.Regexp(`(?i)([a-z][a-z0-9+.-]*://)[^/\s]*@`)
	urlQuery       = lazy.Regexp(`(?i)(https?://[^\s?]*\?)[^\s'"]*(token|key|secret|sig|passw)[^\s'"]*`)
	colours        = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)
)

// Scrub takes the credentials out of any URL in a text.
func Scrub(text string) string {
	return urlQuery().ReplaceAllString(urlCredentials().ReplaceAllString(text, "${1}***@"), "${1}***")
}

// Output is the end of what the last program printed.
func (d Desk) Output() string {
	data, _ := readEnd(d.Path(logFile), tailBytes) // then there is nothing to show
	return Shown(string(data))
}

// Shown is the end of some output, without credentials or colours, and small enough for an outcome.
func Shown(text string) string {
	text = strings.TrimSpace(Scrub(colours().ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")))
	text = host.End(text, protocol.MaxGitOutputBytes)
	for clip.JSONSize(text) > protocol.MaxGitOutputBytes {
		text = host.End(text, len(text)*9/10)
	}
	return text
}

func readEnd(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("read a program's output: %w", err)
	}
	return io.ReadAll(io.NewSectionReader(file, max(info.Size()-limit, 0), limit))
}
