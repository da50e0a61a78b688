//go:build linux

package agents

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// TestMeasureGrowthOfThreads has its threads in the simulated T3, where a thousand need no thousand processes.
func TestMeasureGrowthOfThreads(t *testing.T) {
	table := newFigures(t)
	l := only(t, subjects[1])
	l.connect()
	s := stopwatch{table, l}
	made, rules := 0, 0
	for _, threads := range []int{100, 1000} {
		s.note("threads, each with a result that has not been seen", "%d", threads)
		l.do(http.MethodPut, "/v1/away", object{"until": time.Now().Add(time.Hour).UTC().Format(time.RFC3339)})
		var th thread
		for ; made < threads; made++ {
			var first command
			th, first = l.launch(l.says(fmt.Sprint("task ", made)), object{"title": fmt.Sprint("Task ", made, ".")})
			first.soon()
		}
		s.once("coming back, with the digest", func() { l.do(http.MethodDelete, "/v1/away", nil) })
		s.often("the board", func() { l.get("/v1/board") })
		s.once("the first search", func() { l.search("task") })
		s.often("a later search", func() { l.search("task") })
		for _, line := range []string{"threads", "show", "wait", "search task", "send hello", "new --no-wait --project " + l.projectID + " hello"} {
			name, _, _ := strings.Cut(line, " ")
			s.often("agentctl "+name, func() { l.result(strings.Fields(line)...) })
		}
		s.often("agentctl show --thread ID", func() { l.result("show", "--thread", th.threadID) })
		s.often("agentctl show --thread TITLE", func() { l.result("show", "--thread", "Task 7.") })
		s.often("agentctl top, until it shows the board", func() {
			top := l.openTerminal(l.project, filepath.Join(built, "agentctl"), "top")
			for began := time.Now(); !strings.Contains(l.tmux("capture-pane", "-p", "-t", top.name), "Task "); {
				require.Less(t, time.Since(began), patience)
			}
			l.tmux("kill-session", "-t", top.name)
		})

		s.note("standing rules", "%d", threads/5)
		for ; rules < threads/5; rules++ {
			l.post("/v1/approval-rules", object{"command": fmt.Sprint("make target", rules), "effect": "allow"})
		}
		s.often("a turn whose command a rule allows", func() { th.send(l.runs(fmt.Sprint("make target", rules-1))).soon() })
		s.often("what a new rule would have answered", func() { l.post("/v1/approval-rules/preview", object{"command": "make", "effect": "allow"}) })
		s.often("agentctl rules", func() { l.result("rules") })
		s.notePeaks()
	}
}

// TestMeasureGrowthOfAHistory has one thread of our own, among others that have had no prompt.
func TestMeasureGrowthOfAHistory(t *testing.T) {
	table := newFigures(t)
	l := inOneRepository(t)
	s := stopwatch{table, l}
	th := l.begin()
	reply := strings.Repeat("Some words of a reply. ", 40)
	turns := 1
	for _, wanted := range []int{50, 500} {
		s.note("turns of a thread of our own, and threads beside it", "%d", wanted)
		for ; turns < wanted; turns++ {
			l.post(l.path("/threads"), with(object{"projectId": l.projectID, "modelSelection": object{"instanceId": l.instanceID, "model": l.defaultModel}}))
			th.send(l.says(reply)).soon()
		}
		s.often("one more turn", func() { th.send(l.says(reply)).soon() })
		s.often("the newest page of its history", func() { th.history() })
		s.often("all of its history", func() { th.readWholeHistory() })
		s.often("its checkpoints", func() { th.ask("/checkpoints") })
		s.once("the first search", func() { l.search("words") })
		s.often("a later search", func() { l.search("words") })
		s.often("agentctl show", func() { l.result("show") })
		s.often("agentctl undo --list", func() { l.result("undo", "--list") })
		s.notePeaks()
		l.killConnector()
		began := time.Now()
		l.startConnector()
		s.note("the connector's start", "%d ms", time.Since(began).Milliseconds())
	}
}

// TestMeasureGrowthOfASession has a session that was typed in Claude Code's terminal.
func TestMeasureGrowthOfASession(t *testing.T) {
	table := newFigures(t)
	for _, mebibytes := range []int{2, 20} {
		inTurn(t, fmt.Sprint(mebibytes), func(t *testing.T) {
			l := only(t, claudeCode)
			s := stopwatch{table, l}
			term := l.onboardedSession(mebibytes << 20)
			s.note("a terminal's session", "%d MiB", mebibytes)
			s.often("the newest page of its history", func() { term.history() })
			s.often("all of its history", func() { term.readWholeHistory() })
			s.once("the first search", func() { l.search("reply") })
			s.often("agentctl show", func() { l.result("show") })
			s.once("a fork, until Claude Code has replied in it", func() {
				_, first := term.fork(l.says("forked"), object{})
				first.soon()
			})
			s.notePeaks()
		})
	}
}

// onboardedSession writes a session under a name and in a place where Claude Code can resume it.
func (l *laptop) onboardedSession(bytes int) thread {
	l.writePastSessions(1, bytes)
	resumable := filepath.Join(filepath.Dir(l.pastFile(0)), "11111111-1111-4111-8111-111111111111.jsonl")
	require.NoError(l.t, os.Rename(l.pastFile(0), resumable))
	l.connect()
	return l.titled("session 0")
}

func (th thread) readWholeHistory() {
	for cursor, more := "", true; more; more = cursor != "" {
		cursor = th.get(th.route("/messages?limit=300&cursor=" + url.QueryEscape(cursor))).Get("nextCursor").Str
	}
}
