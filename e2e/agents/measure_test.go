//go:build linux

package agents

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/processtest"
)

const (
	measuredSessions = 5
	measuredReplies  = 40
)

var pssLine = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

// ownMiB adds up the proportional memory of the connector, the keepers and the agents' tool servers.
func (l *laptop) ownMiB() (total float64) {
	for _, p := range l.processes() {
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.id)); program == built+"/agentctl" {
			rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.id))
			require.NoError(l.t, err)
			kilobytes, _ := strconv.ParseFloat(string(pssLine.FindSubmatch(rollup)[1]), 64)
			total += kilobytes / 1024
		}
	}
	return total
}

// TestMeasure prints figures for make bench-agents, and judges none.
func TestMeasure(t *testing.T) {
	if os.Getenv("MEASURE") == "" {
		t.Skip("make bench-agents runs this")
	}
	beforeConnecting(t, func(t *testing.T, l *laptop) {
		// The gateway runs from a copy, so that it takes no share of the program's pages.
		l.gatewayProgram = filepath.Join(l.home, "agentctl")
		require.NoError(t, exec.Command("cp", filepath.Join(built, "agentctl"), l.gatewayProgram).Run())
		l.connect()
		l.awaitNoAgent()
		before := l.ownMiB()
		var th thread
		for range measuredSessions {
			th = l.begin()
		}

		latest := th.watch()
		var delays []time.Duration
		for i := range measuredReplies {
			name, earlier := fmt.Sprint("word", i), latest().Get("messageId").Str
			prompt := th.send("@@silent " + name)
			until(t, "the model has it", func() bool { return slices.Contains(l.heard(""), "@@silent "+name) })
			released := time.Now()
			l.model.Release(name)
			first := latest()
			for ; first.Get("messageId").Str == earlier || first.Get("text").Str != "late"; first = latest() {
				time.Sleep(200 * time.Microsecond) // a later frame would move the time
				require.Less(t, time.Since(released), patience)
			}
			delays = append(delays, first.at.Sub(released))
			prompt.reply()
		}
		slices.Sort(delays)
		grown := l.ownMiB() - before
		fmt.Printf("%s\n  our memory for each live session: %.1f MiB\n  first word, from the model to a client: median %s, slowest %s\n",
			l.name, grown/measuredSessions,
			delays[len(delays)/2].Round(100*time.Microsecond), delays[len(delays)-1].Round(100*time.Microsecond))
	}, ownProcess)
}

// TestMeasureTerminals prints figures for make bench-agents, and judges none.
func TestMeasureTerminals(t *testing.T) {
	if os.Getenv("MEASURE") == "" {
		t.Skip("make bench-agents runs this")
	}
	l := only(t, claudeCode)
	l.onboardClaude(l.project)
	l.writePastSessions(2000, 500<<20)
	l.start("hooks", "install").Exits(0)
	runHook := func() *processtest.Process {
		hook := exec.Command(filepath.Join(built, "agentctl"), "hook", "--state-dir", l.stateDir())
		hook.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":"PermissionRequest","session_id":%q,"tool_name":"Bash","tool_input":{"command":"ls"}}`,
			l.liveSession()))
		return l.startCommand(hook)
	}
	fmt.Printf("Terminal sessions\n  a hook with no connector: %s\n", spread(func() { runHook().Exits(0) }, func() {}))

	l.serve()
	began := time.Now()
	l.connector = l.start(append(l.enrolment(), "--project", l.project)...)
	l.awaitLive()
	ready := time.Since(began)
	until(t, "the recent ones are listed", func() bool { return len(l.snapshot().Get("threads").Array()) == 50 })
	fmt.Printf(
		"  2,000 past sessions, one of 500 MB: ready after %s, listed after %s\n",
		ready.Round(time.Millisecond),
		time.Since(began).Round(time.Millisecond),
	)
	began = time.Now()
	l.titled("session 0").history()
	fmt.Printf("  a page of the largest: %s\n", time.Since(began).Round(time.Millisecond))

	term := l.plainClaude(l.project)
	term.enter("@@say hello")
	l.titled("@@say hello").replies("hello")
	const rest = 20 * time.Second
	before := ranFor(l.connector)
	time.Sleep(rest)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.connector.Cmd.Process.Pid))
	require.NoError(t, err)
	fmt.Printf("  at rest with one terminal open: %.2f%% of a core, %s\n", 100*float64(ranFor(l.connector)-before)/float64(rest),
		strings.Join(strings.Fields(string(bytes.Join(regexp.MustCompile(`(?m)^(VmHWM|VmRSS|RssAnon):.*`).FindAll(status, -1), []byte(" ")))), " "))

	var hook *processtest.Process
	fmt.Printf("  from a hook's start to its card: %s\n", spread(func() {
		for hook = runHook(); len(l.cards()) == 0; {
			require.False(t, hook.Ended())
		}
	}, func() {
		hook.Kill()
		l.awaitNoCard()
	}))
}

func spread(timed, after func()) string {
	var times []time.Duration
	for range 15 {
		began := time.Now()
		timed()
		times = append(times, time.Since(began).Round(100*time.Microsecond))
		after()
	}
	slices.Sort(times)
	return fmt.Sprintf("median %s, slowest %s", times[len(times)/2], times[len(times)-1])
}

func (l *laptop) liveSession() string {
	paths, _ := filepath.Glob(filepath.Join(l.home, "claude", "sessions", "*.json"))
	for _, path := range paths {
		if self, _ := os.ReadFile(path); gjson.GetBytes(self, "entrypoint").Str == "cli" {
			return gjson.GetBytes(self, "sessionId").Str
		}
	}
	return ""
}

// ranFor adds up the time that a process's threads have run.
func ranFor(process *processtest.Process) (total time.Duration) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", process.Cmd.Process.Pid))
	for _, path := range paths {
		var ran time.Duration
		stat, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(stat), &ran)
		total += ran
	}
	return total
}
