package claude_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/agent/agenttest"
	"agentcontroller/connector/host/local/claude"
)

func replay(t *testing.T, name string) *agenttest.Thread {
	settings := agent.Settings{RuntimeMode: "approval-required", InteractionMode: "default", Model: "default"}
	return agenttest.Replay(t, claude.New(agent.Machine{}), agent.Launch{RunID: "run", Settings: settings}, "claude/"+name)
}

func TestARecordedReplyStreams(t *testing.T) {
	thread := replay(t, "reply")
	assert.Equal(t, []string{"take", "streamed Echo: hello", "end completed", "take"}, thread.Story[:4])
	assert.Len(t, thread.SessionIDs, 1)
}

func TestRecordedApprovalsHaveTheirCommandOrDiff(t *testing.T) {
	thread := replay(t, "approve")
	assert.Equal(t, []string{
		"ask command touch a.txt", "answered", "ask command python3 -V -V -c 1", "answered", "ask file-change <PROJECT>/b.txt", "answered",
	}, thread.Told("ask", "answered"))
	assert.Equal(t, []string{"accept", "acceptForSession", "decline", "cancel"}, thread.Blockers[0].Decisions)
	assert.Equal(t, []string{"accept", "decline", "cancel"}, thread.Blockers[2].Decisions, "its only suggestion would change the mode")
	assert.Equal(t, "@@ -0,0 +1 @@\n+hello\n", thread.Blockers[2].Diff)
	require.Len(t, thread.Steps, 4)
	assert.Equal(t, "completed", thread.Steps[1].Status)
	assert.Equal(t, new(0), thread.Steps[1].ExitCode)
	assert.Contains(t, thread.Steps[1].Output, "Python 3.11")
}

func TestARecordedQuestionAndPlan(t *testing.T) {
	thread := replay(t, "question-and-plan")
	assert.Equal(t, []string{"ask question", "ask plan hello", "switch auto-accept-edits default"}, thread.Told("ask", "switch"))
	assert.Equal(t, "Which colour?", thread.Blockers[0].Questions[0].Question)
	assert.Equal(t, "Blue", thread.Blockers[0].Questions[0].Options[1].Label)
}

func TestRecordedPromptsInMidTurn(t *testing.T) {
	assert.Equal(
		t,
		[]string{"take", "end completed", "take", "join", "end completed", "take", "join", "end completed"},
		replay(t, "mid-turn").Told("take", "join", "end"),
	)
}

func TestRecordedInterrupts(t *testing.T) {
	assert.Equal(t, []string{
		"take", "refuse", "end interrupted", "take", "end completed", "take", "refuse", "end interrupted", "take", "end interrupted", "take", "end completed",
	}, replay(t, "interrupt").Told("take", "join", "refuse", "end"))
}

func TestARecordedSubagentOutlastsItsParentsTurn(t *testing.T) {
	thread := replay(t, "subagent")
	assert.Equal(t, []string{
		"take", "subtask running", "end completed", "ask command touch s.txt", "answered", "subtask completed", "begin", "end completed",
	}, slices.Compact(thread.Told("take", "begin", "end", "subtask", "ask", "answered")))
	assert.True(t, thread.Steps[1].Background)
}

func TestARecordedUsageLimitIsTheTurnsCause(t *testing.T) {
	assert.Equal(t, []string{"take", "end error You've hit your 5-hour limit · resets 11:15pm (UTC)"}, replay(t, "usage-limit").Story[3:])
}

func TestARecordedClearChangesTheSession(t *testing.T) {
	thread := replay(t, "settings-and-commands")
	assert.Len(t, thread.SessionIDs, 2)
	assert.Len(t, thread.Told("end"), len(thread.Told("take")))
}

func TestARecordedResumeKeepsItsSessionAndAForkDoesNot(t *testing.T) {
	thread := replay(t, "resume-and-fork")
	assert.Equal(t, []string{"streamed Echo: one", "streamed Echo: two", "streamed Echo: three", "streamed Echo: forked"}, thread.Told("streamed"))
	assert.Len(t, slices.Compact(thread.SessionIDs), 2)
}

func TestARecordedRequestThatWeDoNotServeIsNoCard(t *testing.T) {
	thread := replay(t, "prompt-gate")
	assert.Empty(t, thread.Blockers)
	assert.NotEmpty(t, thread.Told("end"))
}
