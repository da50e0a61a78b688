//go:build linux

package agents

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/tty"
)

// terminal is a window of the laptop's own tmux, with one program in it.
type terminal struct {
	*laptop
	name string
}

func (l *laptop) tmux(args ...string) string {
	l.t.Helper()
	program, err := exec.LookPath("tmux")
	if err != nil && os.Getenv("CI_TOOLS") == "" {
		l.t.Skip("this needs tmux")
	}
	command := exec.Command(program, append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(l.home, "tmux")}, args...)...)
	command.Env = l.environ
	out, err := command.CombinedOutput()
	require.NoError(l.t, err, "tmux %s: %s", args, out)
	return string(out)
}

// openTerminal runs a program in a folder. Its last screen stays when it ends.
func (l *laptop) openTerminal(folder string, words ...string) terminal {
	l.t.Helper()
	term := terminal{l, rand.Text()}
	start := []string{
		"start-server",
		";",
		"set",
		"-g",
		"remain-on-exit",
		"on",
		";",
		"new-session",
		"-d",
		"-s",
		term.name,
		"-x",
		"120",
		"-y",
		"50",
		"-c",
		folder,
		"env",
	}
	l.tmux(append(start, words...)...)
	l.t.Cleanup(func() {
		if l.t.Failed() {
			l.t.Logf("the terminal of %s shows:\n%s", words, strings.TrimSpace(term.screen()))
		}
	})
	return term
}

func (term terminal) screen() string { return term.tmux("capture-pane", "-p", "-J", "-t", term.name) }

func (term terminal) displays(text string) {
	term.t.Helper()
	until(term.t, "the terminal shows "+text, func() bool { return strings.Contains(term.screen(), text) })
}

func (term terminal) press(keys ...string) {
	term.tmux(append([]string{"send-keys", "-t", term.name}, keys...)...)
}

// draft types a line, and does not send it.
func (term terminal) draft(text string) {
	term.t.Helper()
	before := strings.Count(term.screen(), text)
	term.press("-l", text)
	until(term.t, "the terminal has "+text, func() bool { return strings.Count(term.screen(), text) > before })
}

func (term terminal) enter(text string) {
	term.t.Helper()
	term.draft(text)
	// Both agents take an Enter that follows other keys at once as part of a paste.
	time.Sleep(200 * time.Millisecond)
	term.press("Enter")
}

func (term terminal) pid() int {
	id, err := strconv.Atoi(strings.TrimSpace(term.tmux("display", "-p", "-t", term.name, "#{pane_pid}")))
	require.NoError(term.t, err)
	return id
}

// ends goes by the process, since tmux does not always notice that it has.
func (term terminal) ends() {
	term.t.Helper()
	id := term.pid()
	until(term.t, "the terminal's program has ended", func() bool { return !tty.Lives(id, "") })
}

// leave makes it look as if nobody had typed for an hour.
func (term terminal) leave() {
	device := strings.TrimSpace(term.tmux("display", "-p", "-t", term.name, "#{pane_tty}"))
	require.NoError(term.t, os.Chtimes(device, time.Now().Add(-time.Hour), time.Time{}))
}

// onboardClaude gives the answers that Claude Code asks of a new user, for these folders.
func (l *laptop) onboardClaude(folders ...string) {
	var trusted []string
	for _, folder := range folders {
		trusted = append(trusted, fmt.Sprintf(`%q:{"hasTrustDialogAccepted":true}`, folder))
	}
	l.write("claude/.claude.json", `{"hasCompletedOnboarding":true,"bypassPermissionsModeAccepted":true,"customApiKeyResponses":{"approved":["dummy"]},
		"projects":{`+strings.Join(trusted, ",")+`}}`)
}
