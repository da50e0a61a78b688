package acp_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/acp"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/agent/agenttest"
	"agentcontroller/shared/protocol"
)

// talk plays the host and the agent to a session.
type talk struct {
	*testing.T
	agenttest.Thread
	session  agent.Session
	settings agent.Settings
	// last is the latest frame that the agent was sent.
	last   gjson.Result
	prompt gjson.Result
}

const (
	canLoad    = `{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`
	usualModes = `{"sessionId":"s","modes":{"currentModeId":"default","availableModes":[{"id":"default"},{"id":"yolo"},{"id":"plan"}]}}`
	options    = `[{"optionId":"ever","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]`
)

func settingsIn(mode string) agent.Settings {
	return agent.Settings{RuntimeMode: mode, InteractionMode: protocol.InteractionDefault, Model: "default"}
}

func newTalk(t *testing.T, launch agent.Launch) *talk {
	k := &talk{T: t, settings: launch.Settings}
	k.session = acp.New(agent.Machine{}, "helper", []string{"helper"}).Session(launch, &k.Thread)
	return k
}

// inTurn returns a session that has been sent the prompt m1.
func inTurn(t *testing.T, folder string, settings agent.Settings) *talk {
	k := newTalk(t, agent.Launch{Folder: folder, Settings: settings})
	k.prepare("initialize", canLoad)
	k.prepare("session/new", usualModes)
	if settings.InteractionMode == protocol.InteractionPlan {
		k.prepare("session/set_mode", `{}`)
	}
	k.sendPrompt()
	return k
}

func (k *talk) send(frame agent.Frame) gjson.Result {
	k.Helper()
	require.NotNil(k, frame)
	line, err := json.Marshal(frame)
	require.NoError(k, err)
	k.last = gjson.ParseBytes(line)
	k.session.Sent(k.last)
	return k.last
}

func (k *talk) hear(format string, args ...any) {
	k.Helper()
	line := fmt.Sprintf(format, args...)
	require.True(k, gjson.Valid(line), line)
	k.session.Heard(gjson.Parse(line))
}

func (k *talk) expect(method string) {
	k.Helper()
	require.Equal(k, method, k.send(k.session.Prepare(k.settings).Send).Get("method").Str)
	require.Zero(k, k.session.Prepare(k.settings), "it waits for the reply")
}

func (k *talk) prepare(method, result string) {
	k.Helper()
	k.expect(method)
	k.hear(`{"id":%s,"result":%s}`, k.last.Get("id").Raw, result)
}

func (k *talk) refuse(code int, message string) {
	k.hear(`{"id":%s,"error":{"code":%d,"message":%q}}`, k.last.Get("id").Raw, code, message)
}

func (k *talk) sendPrompt() {
	k.Helper()
	require.True(k, k.session.Prepare(k.settings).Ready)
	k.prompt = k.send(k.session.Prompt(agent.Prompt{MessageID: "m1", Text: "hello"}, k.settings))
}

func (k *talk) update(kind, fields string) {
	k.Helper()
	k.hear(`{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":%q,%s}}}`, kind, fields)
}

func (k *talk) say(text string) {
	k.update("agent_message_chunk", fmt.Sprintf(`"content":{"type":"text","text":%q}`, text))
}

func (k *talk) request(id int, call string) {
	k.Helper()
	k.hear(
		`{"id":%d,"method":"session/request_permission","params":{"sessionId":"s","options":%s,"toolCall":{"toolCallId":"c%[1]d",%[3]s}}}`,
		id,
		options,
		call,
	)
}

func (k *talk) answer(decision string) gjson.Result {
	k.Helper()
	frame, carried := k.session.Answer(k.Blockers[len(k.Blockers)-1].RequestID, agent.Answer{Decision: decision, Settings: k.settings})
	require.False(k, carried)
	return k.send(frame)
}

func (k *talk) end(stopReason string) {
	k.hear(`{"id":%s,"result":{"stopReason":%q}}`, k.prompt.Get("id").Raw, stopReason)
}

// outcomeOf is the option that a reply chose, or "cancelled".
func outcomeOf(reply gjson.Result) string {
	if option := reply.Get("result.outcome.optionId"); option.Exists() {
		return option.Str
	}
	return reply.Get("result.outcome.outcome").Str
}

func running(command string) string { return fmt.Sprintf(`"kind":"execute","title":%q`, command) }

func editing(path string) string {
	return fmt.Sprintf(`"kind":"edit","content":[{"type":"diff","path":%q,"oldText":"a\n","newText":"b\n"}]`, path)
}
