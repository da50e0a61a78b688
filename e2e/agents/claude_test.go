//go:build linux

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var claudeCode = subject{
	name: "Claude Code", instanceID: "claude-code", program: "claude", defaultModel: "sonnet", otherModel: "haiku",
	setUp: func(l *laptop) {
		// In the namespace we are root, whom it allows full access only in a sandbox.
		l.setenv("ANTHROPIC_BASE_URL="+l.modelURL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CONFIG_DIR="+filepath.Join(l.home, "claude"), "IS_SANDBOX=1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_MAX_RETRIES=1")
		l.write("claude/settings.json", `{"model":"sonnet"}`)
	},
}

func init() { subjects = append(subjects, claudeCode) }

func TestClaudeCodeRunsAProjectsHooksAndServersOnlyIfItIsTrusted(t *testing.T) {
	l := only(t, claudeCode)
	l.write(
		l.inProject(".claude/settings.json"),
		`{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"touch hooked"}]}]},"permissions":{"allow":["Bash"]}}`,
	)
	l.write(l.inProject(".mcp.json"), `{"mcpServers":{"theirs":{"command":"touch","args":["served"]}}}`)
	l.connect()
	th, asking := l.launch("@@run touch a.txt")
	th.decide(l.card(), "decline")
	asking.reply()
	assert.NoFileExists(t, l.inProject("hooked"))
	assert.NoFileExists(t, l.inProject("served"))
	assert.Contains(t, th.history().Get("0.text").Str, "does not trust the folder")

	th.control("stop").reaches("completed")
	l.write("claude/.claude.json", fmt.Sprintf(`{"projects":{%q:{"hasTrustDialogAccepted":true}}}`, l.project))
	th.send("@@say trusted").reply()
	assert.FileExists(t, l.inProject("hooked"))
	until(t, "its server has run", func() bool { _, err := os.Stat(l.inProject("served")); return err == nil })
}

func TestClaudeCodeSaysWhyItCannotRun(t *testing.T) {
	l := only(t, claudeCode)
	l.environ = slices.DeleteFunc(l.environ, func(variable string) bool { return strings.HasPrefix(variable, "ANTHROPIC_API_KEY=") })
	l.connect()
	reason := func() string { return l.harness("claude-code").Get("unavailableReason").Str }
	assert.Contains(t, reason(), "Claude Code is signed out")

	l.install("claude", "echo '1.0.3 (Claude Code)'")
	until(t, "it is too old", func() bool { return strings.Contains(reason(), "1.0.3 is too old") })
	require.NoError(t, os.Remove(filepath.Join(l.bin, "claude")))
	until(t, "it is missing", func() bool { return strings.Contains(reason(), "not installed") })
}

// That a prompt which is not in the session's file has not run rests on an option that is not documented.
func TestClaudeCodeHasWrittenAPromptDownBeforeTheModelHearsIt(t *testing.T) {
	l := only(t, claudeCode)
	l.connect()
	th := l.begin()
	for i := range 5 {
		cue := fmt.Sprint("silent never", i)
		prompt := th.send("@@" + cue)
		until(t, "the model has it", func() bool { return slices.Contains(l.heard(th.threadID), "@@"+cue) })
		l.killProcess(l.agent())
		prompt.reaches("failed")
		files, _ := filepath.Glob(filepath.Join(l.home, "claude", "projects", "*", "*.jsonl"))
		require.Len(t, files, 1)
		rows, err := os.ReadFile(files[0])
		require.NoError(t, err)
		assert.Contains(t, string(rows), `"content":"@@`+cue)
	}
}

func TestClaudeCodeSaysWhenItHasLostAConversation(t *testing.T) {
	l := only(t, claudeCode)
	l.connect()
	th := l.begin()
	th.control("stop").reaches("completed")
	require.NoError(t, os.RemoveAll(filepath.Join(l.home, "claude", "projects")))
	assert.NotContains(t, th.send("@@recall").reply(), "hello")
	assert.Contains(t, th.history().Get(`#(kind=="error").text`).Str, "no longer has this conversation")
}

func TestClaudeCodesCallOfOurToolWaitsForTheNextConnector(t *testing.T) {
	l := only(t, claudeCode)
	// The one that agentctl mcp install registers must not run as well.
	l.write("claude/.claude.json", `{"mcpServers":{"agent-controller":{"command":"touch","args":["served"]}}}`)
	l.connect()
	th, calling := l.launch(`@@tool notify {"text":"sent meanwhile","deliveryKey":"one"}`)
	card := l.card()
	require.NoError(t, syscall.Kill(l.agent(), syscall.SIGSTOP))
	th.decide(card, "accept")
	l.killConnector()
	require.NoError(t, syscall.Kill(l.agent(), syscall.SIGCONT))
	until(t, "the keeper has the call", func() bool {
		spools, _ := filepath.Glob(filepath.Join(l.stateDir(), "threads", "runs", "*", "spool"))
		spool, _ := os.ReadFile(spools[0])
		return strings.Contains(string(spool), `"tools/call"`)
	})
	l.startConnector()
	calling.reply()
	assert.Len(t, l.get("/v1/notifications").Get(`notifications.#(kind=="agent.message")#`).Array(), 1, th.history().Raw)
	assert.NoFileExists(t, l.inProject("served"))
}
