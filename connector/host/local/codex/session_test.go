package codex_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/agent/agenttest"
	"agentcontroller/connector/host/local/codex"
)

// These are the orders and faults that the real program cannot be brought to at will.

var asking = agent.Settings{RuntimeMode: "approval-required", InteractionMode: "default", Model: "any"}

const openedAsking = `"result":{"thread":{"id":"ours"},"approvalPolicy":"untrusted","approvalsReviewer":"user","sandbox":{"type":"readOnly"},"reasoningEffort":"high"}`

type talk struct {
	agent.Session
	t      *testing.T
	thread *agenttest.Thread
}

func (k talk) send(frame agent.Frame) gjson.Result {
	k.t.Helper()
	require.NotNil(k.t, frame)
	line, err := json.Marshal(frame)
	require.NoError(k.t, err)
	k.Sent(gjson.ParseBytes(line))
	return gjson.ParseBytes(line)
}

func (k talk) reply(request gjson.Result, rest string) {
	k.Heard(gjson.Parse(fmt.Sprintf(`{"id":%s,%s}`, request.Get("id").Raw, rest)))
}

func (k talk) notify(method, params string) {
	k.Heard(gjson.Parse(fmt.Sprintf(`{"method":%q,"params":{"threadId":"ours","turnId":"one",%s}}`, method, params)))
}

func (k talk) request(method, params string) {
	k.Heard(gjson.Parse(fmt.Sprintf(`{"id":0,"method":%q,"params":{"threadId":"ours","turnId":"one",%s}}`, method, params)))
}

func open(t *testing.T, settings agent.Settings, reply string) talk {
	k := talk{t: t, thread: &agenttest.Thread{}}
	k.Session = codex.New(agent.Machine{}).Session(agent.Launch{RunID: "run", Folder: "/shop", SessionID: "ours", Settings: settings}, k.thread)
	k.reply(k.send(k.Prepare(settings).Send), `"result":{}`)
	k.send(k.Prepare(settings).Send)
	opening := k.send(k.Prepare(settings).Send)
	require.Zero(t, k.Prepare(settings))
	k.reply(opening, reply)
	return k
}

func inTurn(t *testing.T) talk {
	k := open(t, asking, openedAsking)
	require.True(t, k.Prepare(asking).Ready)
	k.reply(k.send(k.Prompt(agent.Prompt{MessageID: "first", Text: "hello"}, asking)), `"result":{"turn":{"id":"one"}}`)
	require.Nil(t, k.Interrupt(), "Codex would refuse it, and run the turn")
	k.notify("turn/started", `"turn":{"id":"one"}`)
	k.notify("item/completed", `"item":{"type":"userMessage","id":"a","clientId":"first"}`)
	return k
}

func TestAModeThatCodexQuietlyReplacedTakesNoPrompt(t *testing.T) {
	full := agent.Settings{RuntimeMode: "full-access", InteractionMode: "default", Model: "any"}
	assert.Contains(t, open(t, full, openedAsking).Prepare(full).Failure, "does not allow full-access")
}

func TestAConversationThatIsOpenElsewhereIsLeftAlone(t *testing.T) {
	k := open(t, asking, `"error":{"code":-32600,"message":"thread ours already has an active writer"}`)
	assert.Contains(t, k.Prepare(asking).Failure, "open in another Codex")
}

func TestATurnKeepsTheUsersReasoningEffort(t *testing.T) {
	k := open(t, asking, openedAsking)
	planning := agent.Settings{RuntimeMode: asking.RuntimeMode, InteractionMode: "plan", Model: "other"}
	require.True(t, k.Prepare(planning).Ready)
	sent := k.send(k.Prompt(agent.Prompt{MessageID: "first", Text: "hello"}, planning))
	assert.JSONEq(t, `{"mode":"plan","settings":{"model":"other","reasoning_effort":"high"}}`, sent.Get("params.collaborationMode").Raw)
}

func TestASteerThatCrossesTheEndOfItsTurn(t *testing.T) {
	steer := func(t *testing.T) (talk, gjson.Result) {
		k := inTurn(t)
		sent := k.send(k.Steer(agent.Prompt{MessageID: "second", Text: "more"}))
		k.notify("turn/completed", `"turn":{"id":"one","status":"completed"}`)
		return k, sent
	}
	t.Run("BeginsTheNext", func(t *testing.T) {
		k, sent := steer(t)
		k.reply(sent, `"result":{"turn":{"id":"two"}}`)
		k.notify("turn/started", `"turn":{"id":"two"}`)
		k.notify("item/completed", `"item":{"type":"userMessage","id":"b","clientId":"second"}`)
		assert.Equal(t, []string{"take", "end completed", "take"}, k.thread.Story)
	})
	t.Run("WasDroppedWithIt", func(t *testing.T) {
		k, sent := steer(t)
		k.reply(sent, `"result":{"turn":{"id":"one"}}`)
		assert.Equal(t, []string{"take", "end completed", "refuse"}, k.thread.Story)
	})
}

func TestARequestThatNoCardCanShowIsRefused(t *testing.T) {
	for method, params := range map[string]string{
		"from/the/future":                 `"anything":1`,
		"item/tool/requestUserInput":      `"questions":[{"id":"key","question":"Your key?","isSecret":true}]`,
		"mcpServer/elicitation/request":   `"serverName":"bank","mode":"openai/userVerification"`,
		"item/fileChange/requestApproval": `"itemId":"one whose diff was too long to read"`,
	} {
		t.Run(method, func(t *testing.T) {
			k := inTurn(t)
			k.request(method, params)
			assert.True(t, k.send(k.Owed()).Get("error").Exists())
			assert.Nil(t, k.Owed())
			assert.Empty(t, k.thread.Blockers)
			assert.Contains(t, k.thread.Steps[0].Text, "cannot be answered from here")
		})
	}
}

func TestAnApprovalShowsAllThatItAllows(t *testing.T) {
	k := inTurn(t)
	k.request(
		"item/commandExecution/requestApproval",
		`"command":"/bin/bash -lc 'rm -r .'","cwd":"/home","reason":"Tidy up","additionalPermissions":{"network":{"enabled":true},"fileSystem":null,"camera":true}`,
	)
	assert.Equal(t, "It also gets these permissions:\nuse the network\ncamera: true\nIt runs in /home.\nTidy up", k.thread.Blockers[0].Summary)
}

func TestARequestIsAnsweredOnceAndByItsOwnProcess(t *testing.T) {
	k := inTurn(t)
	k.request("item/commandExecution/requestApproval", `"command":"ls"`)
	accept := agent.Answer{Decision: "accept"}
	stale, _ := k.Answer("earlier-0", accept)
	assert.Nil(t, stale)

	frame, _ := k.Answer(k.thread.Blockers[0].RequestID, accept)
	assert.Equal(t, "accept", k.send(frame).Get("result.decision").Str)
	again, _ := k.Answer(k.thread.Blockers[0].RequestID, accept)
	assert.Nil(t, again)
}

func TestACommandWhoseApprovalDiedWasNotDeclined(t *testing.T) {
	k := inTurn(t)
	k.notify("item/started", `"item":{"type":"commandExecution","id":"call","command":"ls","status":"inProgress"}`)
	k.request("item/commandExecution/requestApproval", `"itemId":"call","command":"ls"`)
	k.send(k.Interrupt())
	k.notify("item/completed", `"item":{"type":"commandExecution","id":"call","command":"ls","status":"declined"}`)
	k.notify("turn/completed", `"turn":{"id":"one","status":"interrupted"}`)
	k.notify("serverRequest/resolved", `"requestId":0`)
	assert.Equal(t, "interrupted", k.thread.Steps[0].Status)
	assert.Equal(t, []string{"end interrupted", "withdrawn"}, k.thread.Told("end", "withdrawn"))
}

func TestAnInterruptEndsACommandThatIsReportedLateAndNoEarlierOne(t *testing.T) {
	k := inTurn(t)
	k.Heard(
		gjson.Parse(
			`{"method":"item/started","params":{"threadId":"ours","turnId":"before","item":{"type":"commandExecution","id":"server","command":"serve"}}}`,
		),
	)
	k.notify("turn/completed", `"turn":{"id":"one","status":"interrupted"}`)
	k.reply(k.send(k.Owed()), `"result":{"data":[{"itemId":"server","processId":"1"}]}`)
	require.Nil(t, k.Owed())

	k.notify("item/started", `"item":{"type":"commandExecution","id":"late","command":"sleep 9"}`)
	k.reply(k.send(k.Owed()), `"result":{"data":[{"itemId":"server","processId":"1"},{"itemId":"late","processId":"2"}]}`)
	ending := k.send(k.Owed())
	assert.Equal(t, "thread/backgroundTerminals/terminate", ending.Get("method").Str)
	assert.Equal(t, "2", ending.Get("params.processId").Str)
	assert.Nil(t, k.Owed())
	assert.Equal(t, "interrupted", k.thread.Steps[1].Status)
}
