package acp_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/acp"
	"agentcontroller/connector/host/local/agent"
)

var capturesDir = cmp.Or(os.Getenv("AGENT_CAPTURES"), filepath.Join("..", "..", "..", "..", "..", "shared", "agent-captures"))

func replay(t *testing.T, name string) *recorder {
	lines, err := os.ReadFile(filepath.Join(capturesDir, "acp", name+".jsonl"))
	if os.IsNotExist(err) {
		t.Skipf("no recordings of agents at %s; set AGENT_CAPTURES to their folder", capturesDir)
	}
	require.NoError(t, err)
	driver := acp.OpenCode(agent.Machine{})
	if strings.HasPrefix(name, "gemini") {
		driver = acp.Gemini(agent.Machine{})
	}
	thread := &recorder{}
	session := driver.Session(agent.Launch{Folder: "<PROJECT>", Settings: asking}, thread)
	for line := range strings.Lines(string(lines)) {
		switch frame := gjson.Get(line, "frame"); gjson.Get(line, "dir").Str {
		case "send":
			session.Sent(frame)
		case "recv":
			session.Heard(frame)
		}
	}
	assert.Equal(t, strings.Join(thread.said, ""), thread.streamed)
	return thread
}

func (r *recorder) stepLines() (lines []string) {
	for _, step := range r.steps {
		line := fmt.Sprintf("%s %q %s", step.Kind, step.Text, step.Status)
		if step.ExitCode != nil {
			line += fmt.Sprintf(" %d %s", *step.ExitCode, step.Output)
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func TestCapturedReplies(t *testing.T) {
	const (
		plain    = "take, completed, "
		approved = "take, ask command, close true, completed, "
		edited   = "take, ask file-change, close true, completed, "
		edit     = `file-change "<PROJECT>/b.txt\n@@ -0,0 +1 @@\n+hello" completed`
	)
	for name, steps := range map[string][]string{
		"gemini-reply": {`command "touch a.txt" completed`, edit, `command "touch c.txt" completed`, `command "touch c.txt" completed`},
		"opencode-reply": {
			`command "touch a.txt" completed 0 (no output)`,
			edit,
			`command "touch c.txt" completed 0 (no output)`,
			`command "touch c.txt" completed 0 (no output)`,
			`plan "- [ ] Read the code (in progress)"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			thread := replay(t, name)
			assert.Equal(t, plain+plain+approved+edited+approved+plain+plain+plain+"take, leave plan, completed", strings.Join(thread.events, ", "))
			assert.Equal(t, steps, thread.stepLines())
			assert.Equal(t, []string{"Echo: hello", "Echo: what is this"}, thread.said[:2])
			assert.NotContains(t, thread.streamed, "MODE_UPDATE")
			assert.Equal(t, "touch a.txt", thread.cards[0].Detail)
			assert.Equal(t, "<PROJECT>/b.txt", thread.cards[1].Detail)
			assert.Equal(t, "@@ -0,0 +1 @@\n+hello\n", thread.cards[1].Diff)
		})
	}
}

func TestCapturedLoadsShowNoHistory(t *testing.T) {
	for _, name := range []string{"gemini-load", "opencode-load"} {
		t.Run(name, func(t *testing.T) {
			thread := replay(t, name)
			assert.Equal(t, []string{"Echo: again", "Echo: second session"}, thread.said)
			assert.Empty(t, thread.steps)
		})
	}
}

// These end with a prompt sent in mid-turn, which the host never does. Only its own reply ends it.
func TestCapturedCancels(t *testing.T) {
	for _, name := range []string{"gemini-cancel", "opencode-cancel"} {
		t.Run(name, func(t *testing.T) {
			thread := replay(t, name)
			assert.Equal(t, []string{"take", "interrupted", "take", "take", "completed"}, thread.events)
			assert.Equal(t, "word0 ", thread.said[0])
			assert.Equal(t, "Echo: mid-turn", thread.said[len(thread.said)-1])
		})
	}
}
