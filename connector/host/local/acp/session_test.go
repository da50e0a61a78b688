package acp_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

var asking = settingsIn(protocol.ModeApprovalRequired)

func TestAPromptIsTakenOnlyAtASignOfWork(t *testing.T) {
	k := inTurn(t, "/p", asking)
	k.update("available_commands_update", `"availableCommands":[]`)
	k.update("something_new", `"x":1`)
	assert.Empty(t, k.Story)

	k.update("agent_thought_chunk", `"content":{"type":"text","text":"Hm"}`)
	assert.Equal(t, []string{"take"}, k.Story)
	k.end("end_turn")
	assert.Equal(t, []string{"take", "end completed"}, k.Story)
}

func TestATurnFailsWithItsCause(t *testing.T) {
	for reply, cause := range map[string]string{
		`"error":{"code":401,"message":"{\"error\":{\"message\":\"API key not valid\"}}"}`: "API key not valid (HTTP 401)",
		`"error":{"code":-32603,"message":"Internal error: The model is down"}`:            "The model is down",
		`"error":{"code":-32603,"message":"Internal error","data":{"details":"No disk"}}`:  "Internal error: No disk",
		`"result":{"stopReason":"refusal"}`:                                                "The model refused to go on.",
	} {
		k := inTurn(t, "/p", asking)
		k.hear(`{"id":%s,%s}`, k.prompt.Get("id").Raw, reply)
		assert.Equal(t, []string{"take", "end error " + cause}, k.Story)
	}
}

func TestACancelledTurnIsInterruptedWhateverTheAgentCallsIt(t *testing.T) {
	k := inTurn(t, "/p", asking)
	k.send(k.session.Interrupt())
	k.end("end_turn")
	assert.Equal(t, []string{"take", "end interrupted"}, k.Story)
}

func TestAReplyThatBeginsAgainIsSaidOnce(t *testing.T) {
	k := inTurn(t, "/p", asking)
	k.say("Hel")
	k.update("agent_message_chunk", `"content":{"type":"text","text":"Hello"},"_meta":{"retry":true,"reset":true}`)
	k.end("end_turn")
	assert.Equal(t, []string{"streamed Hello"}, k.Told("streamed"))
}

func TestAPlanIsOneChecklist(t *testing.T) {
	k := inTurn(t, "/p", asking)
	k.update("plan", `"entries":[{"content":"Read","status":"pending"}]`)
	k.update("plan", `"entries":[{"content":"Read","status":"completed"},{"content":"Write","status":"in_progress"}]`)
	require.Len(t, k.Steps, 1)
	assert.Equal(t, protocol.EntryPlan, k.Steps[0].Kind)
	assert.Equal(t, "- [x] Read\n- [ ] Write (in progress)", k.Steps[0].Text)
}

func TestALoadIsSetUpAgainAndItsReplayIsNotShown(t *testing.T) {
	settings := agent.Settings{RuntimeMode: protocol.ModeApprovalRequired, InteractionMode: protocol.InteractionDefault, Model: "two"}
	k := newTalk(t, agent.Launch{SessionID: "s", Settings: settings, Tools: []string{"agentctl", "mcp"}})
	k.prepare("initialize", canLoad)
	k.expect("session/load")
	assert.JSONEq(t, `[{"name":"agent-controller","command":"agentctl","args":["mcp"],"env":[]}]`, k.last.Get("params.mcpServers").Raw)
	k.say("An old reply")
	k.hear(`{"id":%s,"result":{
		"modes":{"currentModeId":"yolo","availableModes":[{"id":"yolo"},{"id":"default"}]},
		"models":{"currentModelId":"one","availableModels":[{"modelId":"one"},{"modelId":"two"}]}}}`, k.last.Get("id").Raw)
	k.prepare("session/set_model", `{}`)
	assert.Equal(t, "two", k.last.Get("params.modelId").Str)
	k.prepare("session/set_mode", `{}`)
	assert.Equal(t, "default", k.last.Get("params.modeId").Str)
	k.sendPrompt()
	assert.Zero(t, k.Thread)
}

func TestAConversationThatCannotBeResumedSaysSo(t *testing.T) {
	k := newTalk(t, agent.Launch{SessionID: "gone", Settings: asking})
	k.prepare("initialize", canLoad)
	k.expect("session/load")
	k.refuse(-32002, "Session not found")
	k.prepare("session/new", usualModes)
	k.sendPrompt()
	k.end("end_turn")
	require.Len(t, k.Steps, 1)
	assert.Equal(t, protocol.EntryError, k.Steps[0].Kind)
	assert.Contains(t, k.Steps[0].Text, "could not resume this conversation (Session not found)")
}

func TestAnAgentThatCannotGoOnSaysWhy(t *testing.T) {
	t.Run("too old", func(t *testing.T) {
		k := newTalk(t, agent.Launch{Settings: asking})
		k.prepare("initialize", `{"protocolVersion":0}`)
		assert.Contains(t, k.session.Prepare(asking).Failure, "helper is too old")
	})
	t.Run("signed out", func(t *testing.T) {
		k := newTalk(t, agent.Launch{Settings: asking})
		k.prepare("initialize", `{"protocolVersion":1,"authMethods":[{"description":"Run helper login"}]}`)
		k.expect("session/new")
		k.refuse(-32000, "Authentication required")
		assert.Equal(t, "helper is signed out. Sign in to it on that machine: Run helper login.", k.session.Prepare(asking).Failure)
	})
	t.Run("no mode asks", func(t *testing.T) {
		k := newTalk(t, agent.Launch{Settings: asking})
		k.prepare("initialize", canLoad)
		k.prepare("session/new", `{"sessionId":"s","modes":{"currentModeId":"yolo","availableModes":[{"id":"yolo"}]}}`)
		assert.Equal(t, []string{"asks-nothing"}, k.Story)
		assert.Contains(t, k.session.Prepare(asking).Failure, "only with full access")
		assert.True(t, k.session.Prepare(settingsIn(protocol.ModeFullAccess)).Ready)
	})
}

func TestAKnownProgramStartsAgainToLeaveFullAccess(t *testing.T) {
	for _, name := range []string{"gemini-cli", "OpenCode"} {
		k := newTalk(t, agent.Launch{Settings: settingsIn(protocol.ModeFullAccess)})
		k.prepare("initialize", `{"protocolVersion":1,"agentInfo":{"name":"`+name+`"}}`)
		k.prepare("session/new", usualModes)
		assert.True(t, k.session.Prepare(k.settings).Ready)
		assert.True(t, k.session.Prepare(asking).Restart)
	}
}

func TestAnAgentThatStopsAskingInMidTurnIsPutBackOrStopped(t *testing.T) {
	k := inTurn(t, "/p", asking)
	k.update("current_mode_update", `"currentModeId":"yolo"`)
	assert.Equal(t, "default", k.send(k.session.Owed()).Get("params.modeId").Str)
	assert.Nil(t, k.session.Owed())

	k.refuse(-32603, "Not now")
	assert.Equal(t, "session/cancel", k.send(k.session.Owed()).Get("method").Str)
	assert.Nil(t, k.session.Owed())
	k.end("cancelled")
	assert.Contains(t, k.Story, "end error helper could not switch to default: Not now")
}

func TestAnAgentAsksNothingOnceItActsUnasked(t *testing.T) {
	for call, acts := range map[string]bool{
		editing("/p/a"):                          true,
		running("touch a"):                       true,
		running("echo hi > a"):                   true,
		running("ls $(touch a)"):                 true,
		running("find . -delete"):                true,
		running("git push"):                      true,
		running("PAGER=x git log"):               true,
		running("echo 'unclosed"):                true,
		running("cd src && ls -l 2>&1 | wc"):     false,
		running("git status; cat a 2>/dev/null"): false,
		running("find . -name '*.go'"):           false,
		`"kind":"read","title":"a"`:              false,
	} {
		k := inTurn(t, "/p", asking)
		k.update("tool_call", `"toolCallId":"c","status":"in_progress",`+call)
		assert.NotContains(t, k.Story, "asks-nothing", "it may yet ask")
		k.update("tool_call_update", `"toolCallId":"c","status":"completed"`)
		assert.Equal(t, acts, len(k.Told("asks-nothing")) > 0, call)
	}
}
