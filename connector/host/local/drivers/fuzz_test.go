package drivers_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/agent/agenttest"
	"agentcontroller/connector/host/local/drivers"
	"agentcontroller/shared/protocol"
)

// mostOwed is more than any one line can call for.
const mostOwed = 100

var (
	settings = agent.Settings{RuntimeMode: protocol.ModeApprovalRequired, InteractionMode: protocol.InteractionDefault, Model: "default"}
	launch   = agent.Launch{RunID: "run", Folder: "/no/such/folder", Settings: settings}
	// recordings has a pattern for each of drivers.All.
	recordings = []string{"claude/*", "codex/*", "acp/gemini-*", "acp/opencode-*"}
)

const (
	claudeTurn = `{"type":"control_response","response":{"subtype":"success","request_id":"","response":{}}}
{"type":"system","subtype":"init","permissionMode":"default"}
{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"make"}}]}}
{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","tool_use_id":"t","input":{"command":"make"}}}
{"type":"result","subtype":"success","result":"Built."}`
	codexTurn = `{"id":0,"result":{}}
{"id":0,"result":{"thread":{"id":"s"},"approvalPolicy":"untrusted","approvalsReviewer":"user","sandbox":{"type":"readOnly"}}}
{"id":0,"result":{"turn":{"id":"one"}}}
{"method":"turn/started","params":{"threadId":"s","turn":{"id":"one"}}}
{"id":7,"method":"item/commandExecution/requestApproval","params":{"threadId":"s","turnId":"one","itemId":"i","command":"make"}}
{"method":"turn/completed","params":{"threadId":"s","turn":{"id":"one","status":"completed"}}}`
	acpTurn = `{"id":0,"result":{"protocolVersion":1}}
{"id":0,"result":{"sessionId":"s","modes":{"currentModeId":"default","availableModes":[{"id":"default"}]}}}
{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Hi"}}}}
{"id":7,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c"},"options":[{"optionId":"y","kind":"allow_once"}]}}
{"id":0,"result":{"stopReason":"end_turn"}}`
)

func addSeeds(f *testing.F) {
	for number, turn := range []string{claudeTurn, codexTurn, acpTurn, acpTurn} {
		for choices, lines := range append(agenttest.Received(f, recordings[number]), turn) {
			f.Add(uint8(number), uint8(choices), lines)
		}
	}
}

func driverOf(number uint8) agent.Driver {
	all := drivers.All(agent.Machine{}, nil)
	return all[int(number)%len(all)]
}

// talk plays the host: it prepares a session, sends one prompt, and answers each request.
type talk struct {
	*testing.T
	agenttest.Thread
	session agent.Session
	// record tells another session all that this one was told.
	record []func(agent.Session)
	// unanswered has the ids of our requests, which the agent's replies are given in turn.
	unanswered []gjson.Result
	prompted   bool
	answered   int
}

func (k *talk) tell(fold func(agent.Session)) {
	k.record = append(k.record, fold)
	fold(k.session)
}

func (k *talk) send(frame agent.Frame) {
	if frame == nil {
		return
	}
	line, err := json.Marshal(frame)
	require.NoError(k, err)
	sent := gjson.ParseBytes(line)
	if sent.Get("method").Exists() && sent.Get("id").Exists() {
		k.unanswered = append(k.unanswered, sent.Get("id"))
	} else if sent.Get("request_id").Exists() {
		k.unanswered = append(k.unanswered, sent.Get("request_id"))
	}
	k.tell(func(s agent.Session) { s.Sent(sent) })
}

func (k *talk) hear(line string) {
	for _, path := range []string{"id", "response.request_id"} {
		if len(k.unanswered) > 0 && gjson.Get(line, path).Exists() && !gjson.Get(line, "method").Exists() {
			line, _ = sjson.SetRaw(line, path, k.unanswered[0].Raw)
			k.unanswered = k.unanswered[1:]
		}
	}
	k.tell(func(s agent.Session) { s.Heard(gjson.Parse(line)) })
}

func (k *talk) act(choices uint8) {
	for sent := 0; ; sent++ {
		require.Less(k, sent, mostOwed, "the host would send for ever")
		frame := k.session.Owed()
		if frame == nil && !k.prompted {
			step := k.session.Prepare(settings)
			if frame, k.prompted = step.Send, step.Ready; step.Ready {
				frame = k.session.Prompt(agent.Prompt{MessageID: "first", Text: "hello"}, settings)
			}
		}
		if frame == nil {
			break
		}
		k.send(frame)
	}
	for ; k.answered < len(k.Blockers); k.answered++ {
		decision := []string{protocol.DecisionAccept, protocol.DecisionDecline}[choices%2]
		frame, _ := k.session.Answer(k.Blockers[k.answered].RequestID, agent.Answer{Decision: decision, Settings: settings})
		k.send(frame)
	}
	if k.prompted && len(k.record) == int(choices) {
		k.send(k.session.Steer(agent.Prompt{MessageID: "second", Text: "and this"}))
		k.send(k.session.Interrupt())
	}
}

// A restarted connector gives a new session the record, and must be where it was.
func FuzzWhateverAnAgentWritesFoldsAlikeTwice(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, number, choices uint8, lines string) {
		k := &talk{T: t}
		k.session = driverOf(number).Session(launch, &k.Thread)
		k.act(choices)
		for line := range strings.Lines(lines) {
			if gjson.Valid(line) {
				k.hear(line)
				k.act(choices)
			}
		}
		var again agenttest.Thread
		restarted := driverOf(number).Session(launch, &again)
		for _, fold := range k.record {
			fold(restarted)
		}
		assert.Equal(t, k.Thread, again)
	})
}

// diary takes every row, and keeps nothing.
type diary struct{ agent.Unmetered }

func (diary) At(time.Time, bool) bool           { return true }
func (diary) Set(agent.Settings, string)        {}
func (diary) BeginTurn(string)                  {}
func (diary) Prompted(string, string)           {}
func (diary) EndTurn(string, string)            {}
func (diary) Say(string, string)                {}
func (diary) Step(agent.Step)                   {}
func (diary) Subtask(host.Subtask)              {}
func (diary) Decided(agent.Step, agent.Verdict) {}

func FuzzNoRowOfASessionFileOrInputOfAHookPanics(f *testing.F) {
	addSeeds(f)
	f.Add(uint8(0), uint8(0), `{"hook_event_name":"PermissionRequest","session_id":"s","tool_name":"Bash","tool_input":{"command":"make"}}`)
	f.Add(uint8(1), uint8(0), `{"type":"event_msg","payload":{"type":"item_completed","turn_id":"t","item":{"type":"AgentMessage","id":"m"}}}`)
	f.Fuzz(func(t *testing.T, number, _ uint8, rows string) {
		driver := driverOf(number)
		for row := range strings.Lines(rows) {
			assert.NotPanics(t, func() {
				if watcher, watches := driver.(agent.Watcher); watches {
					watcher.Fold(gjson.Parse(row), diary{})
				}
				if hooked, hasHook := driver.(agent.Hooked); hasHook {
					hooked.Hook(gjson.Parse(row), func(agent.Frame) error { return nil })
				}
			})
		}
	})
}
