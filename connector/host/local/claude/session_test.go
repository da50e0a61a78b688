package claude_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/agent/agenttest"
	"agentcontroller/connector/host/local/claude"
)

// These frames have the fields and the order of Claude Code 2.1.358, in cases that no recording has.

var onSonnet = agent.Settings{RuntimeMode: "approval-required", InteractionMode: "default", Model: "sonnet"}

// inTurn folds frames in a turn that has just begun.
func inTurn(frames ...string) *agenttest.Thread {
	thread := &agenttest.Thread{}
	session := claude.New(agent.Machine{}).Session(agent.Launch{RunID: "run", Settings: onSonnet}, thread)
	session.Heard(gjson.Parse(`{"type":"system","subtype":"init","permissionMode":"default"}`))
	for _, frame := range frames {
		session.Heard(gjson.Parse(frame))
	}
	return thread
}

func TestAPromptThatAHookBlocksHasFailed(t *testing.T) {
	thread := inTurn(`{"type":"result","subtype":"success","is_error":false,"result":"Blocked by hook: no secrets","prompt_ending":{"kind":"blocked_by_hook"}}`)
	assert.Equal(t, []string{"end error Blocked by hook: no secrets"}, thread.Told("end"))
}

const (
	backgroundCall   = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"build","name":"Bash","input":{"command":"make"}}]}}`
	backgroundResult = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"build","content":"Running in background"}]},"tool_use_result":{"stdout":"","backgroundTaskId":"task"}}`
	backgroundEnd    = `{"type":"system","subtype":"task_notification","task_id":"task","tool_use_id":"build","status":"failed","summary":"Background command \"make\" failed with exit code 3"}`
)

// A PostToolUse hook holds a call's result back.
func TestABackgroundCommandThatEndsBeforeItsCallHasEnded(t *testing.T) {
	thread := inTurn(backgroundCall, backgroundEnd, backgroundResult)
	assert.Equal(t, "failed", thread.Steps[0].Status)
}

func TestABackgroundCommandHasItsExitCode(t *testing.T) {
	thread := inTurn(backgroundCall, backgroundResult, backgroundEnd)
	assert.Equal(t, new(3), thread.Steps[0].ExitCode)

	thread = inTurn(
		backgroundCall,
		backgroundResult,
		`{"type":"system","subtype":"task_notification","tool_use_id":"build","status":"completed","summary":"Background command \"echo exit code 9\" completed (exit code 0)"}`,
	)
	assert.Equal(t, new(0), thread.Steps[0].ExitCode)
}

const (
	subagentCall    = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"helper","name":"Agent","input":{"description":"Help"}}]}}`
	subagentCommand = `{"type":"assistant","parent_tool_use_id":"helper","message":{"content":[{"type":"tool_use","id":"wait","name":"Bash","input":{"command":"sleep 100"}}]}}`
	subagentStopped = `{"type":"system","subtype":"task_notification","task_id":"task","tool_use_id":"helper","status":"stopped","summary":"Help"}`
)

func TestTheCommandOfAStoppedSubagentIsInterrupted(t *testing.T) {
	thread := inTurn(subagentCall, subagentCommand, subagentStopped)
	assert.Equal(t, "interrupted", thread.Steps[1].Status, "one in the foreground reports no result")

	thread = inTurn(
		subagentCall,
		subagentCommand,
		subagentStopped,
		`{"type":"user","parent_tool_use_id":"helper","message":{"content":[{"type":"tool_result","tool_use_id":"wait","is_error":true}]},"tool_result_meta":[{"stop_kind":"user-rejected"}]}`,
	)
	assert.Equal(t, "interrupted", thread.Steps[1].Status)
}

func TestASubagentInTheBackgroundRunsUntilItsTaskEnds(t *testing.T) {
	const launched = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"helper","content":"Async agent launched"}]},"tool_use_result":{"isAsync":true}}`
	thread := inTurn(subagentCall, launched)
	assert.Equal(t, "running", thread.Steps[0].Status)

	thread = inTurn(subagentCall, launched, subagentStopped)
	assert.Equal(t, "interrupted", thread.Steps[0].Status)
	thread = inTurn(subagentCall, subagentStopped, launched)
	assert.Equal(t, "interrupted", thread.Steps[0].Status)
}

func TestAToolCallThatIsGivenUpWaitsNoMore(t *testing.T) {
	session := claude.New(agent.Machine{}).Session(agent.Launch{}, &agenttest.Thread{})
	carry := func(id, message string) {
		session.Heard(gjson.Parse(`{"type":"control_request","request_id":"` + id +
			`","request":{"subtype":"mcp_message","server_name":"agent-controller","message":` + message + `}}`))
	}
	carry("cancelled", `{"id":1,"method":"tools/call"}`)
	carry("withdrawn", `{"id":2,"method":"tools/call"}`)
	carry("waiting", `{"id":3,"method":"tools/call"}`)
	carry("notice", `{"method":"notifications/cancelled","params":{"requestId":1}}`)
	session.Heard(gjson.Parse(`{"type":"control_cancel_request","request_id":"withdrawn"}`))
	session.Sent(gjson.Parse(`{"type":"control_response","response":{"request_id":"notice"}}`))
	assert.Equal(t, []string{"waiting"}, slices.Collect(maps.Keys(session.(agent.ToolCarrier).ToolMessages())))
}
