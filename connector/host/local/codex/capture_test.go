package codex_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/agent/agenttest"
	"agentcontroller/connector/host/local/codex"
	"agentcontroller/shared/protocol"
)

func replay(t *testing.T, name string) *agenttest.Thread {
	return agenttest.Replay(t, codex.New(agent.Machine{}), agent.Launch{RunID: "run", Folder: "<PROJECT>"}, "codex/"+name)
}

func TestARecordedReplyStreams(t *testing.T) {
	thread := replay(t, "reply")
	// Its second prompt has no id of ours.
	assert.Equal(t, []string{"take", "streamed Echo: hello", "end completed", "begin", "streamed Echo: what is this", "end completed"}, thread.Story)
	assert.Len(t, thread.SessionIDs, 1)
}

func TestRecordedApprovalsHaveTheirCommandOrDiff(t *testing.T) {
	thread := replay(t, "approve")
	assert.Equal(t, []string{
		"ask command touch a.txt", "answered", "ask command touch b.txt", "answered", "ask file-change <PROJECT>/e.txt", "answered",
	}, thread.Told("ask", "answered", "withdrawn"))
	assert.Equal(t, "May I?", thread.Blockers[0].Summary)
	assert.Equal(t, "--- /dev/null\n+++ <PROJECT>/e.txt\n@@ -0,0 +1 @@\n+hello\n", thread.Blockers[2].Diff)
	require.Len(t, thread.Steps, 4)
	for _, step := range thread.Steps {
		assert.Equal(t, protocol.StepCompleted, step.Status, step.Text)
	}
	assert.Equal(t, new(0), thread.Steps[0].ExitCode)
	assert.Equal(t, "<PROJECT>/e.txt\n@@ -0,0 +1 @@\n+hello\n", thread.Steps[3].Text)
}

func TestARecordedQuestionAndPlan(t *testing.T) {
	thread := replay(t, "question-and-plan")
	assert.Equal(t, []string{"ask question", "answered", "leave plan 1. Read the code. 2. Change it."}, thread.Told("ask", "answered", "leave"))
	options := []protocol.Option{{Label: "Red", Description: "Warm"}, {Label: "Blue", Description: "Cool"}}
	assert.Equal(t, []protocol.Question{{ID: "colour", Header: "Colour", Question: "Which colour?", Options: options}}, thread.Blockers[0].Questions)
	assert.Equal(t, []string{"accept", "decline"}, thread.Blockers[1].Decisions)
	assert.Equal(t, []string{"begin", "end completed"}, thread.Story[len(thread.Story)-2:], "compacting is a turn of its own")
}

func TestRecordedSteersJoinAndCodexsOwnQueueBeginsTurns(t *testing.T) {
	assert.Equal(t, []string{
		"take", "join", "join", "end completed", "begin", "end completed", "begin", "end completed", "take", "join", "end interrupted",
	}, replay(t, "steer-queue-interrupt").Told("take", "join", "begin", "refuse", "end"))
}

func TestARecordedResumeKeepsItsConversation(t *testing.T) {
	thread := replay(t, "resume-fork-revert")
	assert.Equal(t, []string{"take", "end completed", "take", "end completed", "take", "end completed"}, thread.Told("take", "end", "subtask"))
	assert.Len(t, thread.SessionIDs, 2)
	assert.Len(t, slices.Compact(thread.SessionIDs), 1)
}

func TestARecordedApprovalThatAnotherClientGaveIsWithdrawn(t *testing.T) {
	thread := replay(t, "terminal-shared")
	assert.Equal(t, []string{"ask command touch b.txt", "withdrawn"}, thread.Told("ask", "answered", "withdrawn")[2:4])
	assert.Equal(t, protocol.StepCompleted, thread.Steps[1].Status)
}
