//go:build linux

package agents

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// These need only Claude Code's files, and not the program.
var claudeFiles = subject{name: "Claude Code's files", setUp: func(l *laptop) { l.setenv("CLAUDE_CONFIG_DIR=" + filepath.Join(l.home, "claude")) }}

func (l *laptop) pastFile(session int) string {
	return filepath.Join(l.home, "claude", "projects", "past", fmt.Sprint("session", session, ".jsonl"))
}

// pastTurn is a prompt, a command with 10 KB of output, and a reply.
func (l *laptop) pastTurn(session, turn int) []byte {
	var rows bytes.Buffer
	at := time.Now().Add(-time.Hour).Add(time.Duration(turn) * time.Millisecond).UTC().Format(time.RFC3339Nano)
	for i, row := range [][2]string{
		{"user", fmt.Sprintf(`{"type":"text","text":"session %d"}`, session)},
		{"assistant", fmt.Sprintf(`{"type":"tool_use","id":"call%d","name":"Bash","input":{"command":"echo %[1]d"}}`, turn)},
		{"user", fmt.Sprintf(`{"type":"tool_result","tool_use_id":"call%d","content":%q}`, turn, strings.Repeat("Some output. ", 770))},
		{"assistant", fmt.Sprintf(`{"type":"text","text":"reply %d"}`, turn)},
	} {
		fmt.Fprintf(&rows, `{"type":%q,"message":{"content":[%s]},"uuid":"%d-%d","timestamp":%q,"entrypoint":"cli","cwd":%q}`+"\n",
			row[0], row[1], turn, i, at, l.project)
	}
	return rows.Bytes()
}

// writePastSessions gives each 20 turns, and the newest as many as fill its bytes. It returns how many those are.
func (l *laptop) writePastSessions(count, largestBytes int) (turns int) {
	for session := count - 1; session >= 0; session-- {
		var rows bytes.Buffer
		for turns = 0; turns < 20 || (session == 0 && rows.Len() < largestBytes); turns++ {
			rows.Write(l.pastTurn(session, turns))
		}
		l.write(l.pastFile(session), rows.String())
		require.NoError(l.t, os.Chtimes(l.pastFile(session), time.Time{}, time.Now().Add(-time.Duration(session)*time.Minute)))
	}
	return turns
}

func TestRecentSessionsAreListedAndALongOneIsPagedToItsStart(t *testing.T) {
	l := only(t, claudeFiles)
	turns := l.writePastSessions(52, 11<<20)
	l.connect()
	until(t, "50 are listed", func() bool { return len(l.snapshot().Get("threads").Array()) == 50 })
	l.titled("session 49")
	th := l.titled("session 0")
	th.shows("latestTurn.state", "completed")
	assert.Zero(t, l.notified("turn.completed"))

	var entries []gjson.Result
	for query, more := "", true; more; {
		page := th.get(th.route("/messages?limit=100" + query))
		entries = append(page.Get("messages").Array(), entries...)
		query, more = "&cursor="+url.QueryEscape(page.Get("nextCursor").Str), page.Get("nextCursor").Str != ""
	}
	require.Equal(t, 3*turns, len(entries))
	for turn := range turns {
		step := entries[3*turn+1]
		require.Equal(t, fmt.Sprint("echo ", turn, " completed"), step.Get("text").Str+" "+step.Get("status").Str)
	}

	// What is added while no connector runs is read once, but for a row that is not whole.
	l.killConnector()
	file, err := os.OpenFile(l.pastFile(0), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.Write(append(l.pastTurn(0, turns), "not JSON\n"+`{"type":"user","message":{"content":"cut`...))
	require.NoError(t, err)
	require.NoError(t, file.Close())
	l.startConnector()
	th.replies(fmt.Sprint("reply ", turns))
	until(t, "that is notified", func() bool { return l.notified("turn.completed") == 1 })
	assert.Len(t, l.snapshot().Get("threads").Array(), 50)
}

func TestTheHookIsSilentAndSucceedsWhateverItIsGiven(t *testing.T) {
	l := only(t, claudeFiles)
	inputs := []string{"", "not JSON", `{"hook_event_name":"Stop"}`, `{"hook_event_name":"PermissionRequest","session_id":"none","tool_name":"Bash"}`}
	tryAll := func() {
		for _, input := range inputs {
			hook := exec.Command(filepath.Join(built, "agentctl"), "hook", "--state-dir", l.stateDir())
			hook.Stdin = strings.NewReader(input)
			assert.Empty(t, l.startCommand(hook).Exits(0).All())
		}
	}
	assert.Empty(t, l.start("hook", "--unknown").Exits(0).All())
	tryAll()
	l.connect()
	tryAll()
	l.killConnector()
	tryAll()
}

func TestUpOffersTheHookOnce(t *testing.T) {
	l := only(t, claudeFiles)
	l.install("claude", "exit 1")
	status := func() gjson.Result { return gjson.Parse(l.start("hooks", "status", "--json").Exits(0).Stdout.String()) }
	up := []string{filepath.Join(built, "agentctl"), "up", "--addr", "127.0.0.1:0", "--project", l.project}
	first := l.openTerminal(l.home, up...)
	first.displays("Add a hook")
	assert.False(t, status().Get("installed").Bool())
	first.press("y", "Enter")
	first.displays("The hook is installed")
	assert.True(t, status().Get("current").Bool(), status().Raw)
	first.press("C-c")
	first.ends()

	l.start("hooks", "uninstall").Exits(0)
	second := l.openTerminal(l.home, up...)
	second.displays("sign-in?code=")
	second.press("C-c")
	second.ends()
	assert.NotContains(t, second.screen(), "hook")
	assert.False(t, status().Get("installed").Bool())
}
