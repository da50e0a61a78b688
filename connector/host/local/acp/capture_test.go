package acp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/acp"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/agent/agenttest"
)

// onEachRecording replays both programs' recordings of a scenario.
func onEachRecording(t *testing.T, scenario string, check func(t *testing.T, program string, thread *agenttest.Thread)) {
	for program, driver := range map[string]agent.Driver{"gemini": acp.Gemini(agent.Machine{}), "opencode": acp.OpenCode(agent.Machine{})} {
		t.Run(program, func(t *testing.T) {
			launch := agent.Launch{RunID: "run", Folder: "<PROJECT>", Settings: asking}
			check(t, program, agenttest.Replay(t, driver, launch, "acp/"+program+"-"+scenario))
		})
	}
}

func TestRecordedRepliesApprovalsAndPlans(t *testing.T) {
	const edit = `file-change "<PROJECT>/b.txt\n@@ -0,0 +1 @@\n+hello" completed`
	steps := map[string][]string{
		"gemini": {`command "touch a.txt" completed`, edit, `command "touch c.txt" completed`, `command "touch c.txt" completed`},
		"opencode": {
			`command "touch a.txt" completed 0 (no output)`,
			edit,
			`command "touch c.txt" completed 0 (no output)`,
			`command "touch c.txt" completed 0 (no output)`,
			`plan "- [ ] Read the code (in progress)"`,
		},
	}
	onEachRecording(t, "reply", func(t *testing.T, program string, thread *agenttest.Thread) {
		require.Greater(t, len(thread.Story), 6)
		assert.Equal(t, []string{"take", "streamed Echo: hello", "end completed", "take", "streamed Echo: what is this", "end completed"}, thread.Story[:6])
		assert.Equal(t, []string{
			"ask command touch a.txt", "answered", "ask file-change <PROJECT>/b.txt", "answered", "ask command touch c.txt", "answered", "leave plan Echo: hi",
		}, thread.Told("ask", "answered", "withdrawn", "leave", "asks-nothing", "switch"))
		assert.Equal(t, "@@ -0,0 +1 @@\n+hello\n", thread.Blockers[1].Diff)
		assert.NotContains(t, strings.Join(thread.Story, "\n"), "MODE_UPDATE")

		var shown []string
		for _, step := range thread.Steps {
			line := fmt.Sprintf("%s %q %s", step.Kind, step.Text, step.Status)
			if step.ExitCode != nil {
				line += fmt.Sprintf(" %d %s", *step.ExitCode, step.Output)
			}
			shown = append(shown, strings.TrimSpace(line))
		}
		assert.Equal(t, steps[program], shown)
	})
}

func TestARecordedLoadShowsNoHistory(t *testing.T) {
	onEachRecording(t, "load", func(t *testing.T, program string, thread *agenttest.Thread) {
		assert.Equal(t, []string{"streamed Echo: again", "streamed Echo: second session"}, thread.Told("streamed", "say"))
		assert.Equal(t, program == "opencode", len(thread.Told("leave")) == 1, "only OpenCode is still in plan mode after a load")
		assert.Empty(t, thread.Steps)
		require.Len(t, thread.SessionIDs, 2)
		assert.NotEqual(t, thread.SessionIDs[0], thread.SessionIDs[1])
	})
}

// These end with a prompt sent in mid-turn, which the host never does. Only its own reply ends the turn.
func TestARecordedCancel(t *testing.T) {
	onEachRecording(t, "cancel", func(t *testing.T, _ string, thread *agenttest.Thread) {
		assert.Equal(t, []string{"take", "end interrupted", "take", "join", "end completed"}, thread.Told("take", "join", "end"))
		assert.Equal(t, "streamed word0", thread.Story[1])
		assert.Contains(t, thread.Story, "streamed Echo: mid-turn")
	})
}
