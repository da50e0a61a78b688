package acp

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// session folds the lines of one process, which holds one ACP session.
type session struct {
	name   string
	launch agent.Launch
	thread agent.Thread
	peer   rpc.Peer

	// hello is the reply to initialize.
	hello   gjson.Result
	program program
	// id is empty until a session is open.
	id string
	offer
	// failure says why this process can take no more prompts.
	failure string
	// forgotten says why the earlier conversation was not resumed, until the transcript has said so.
	forgotten string

	// settings are those of the latest prompt or answer.
	settings agent.Settings
	// turn is nil unless a prompt awaits its reply.
	turn *turn
	// entries counts the messages and other entries that we name.
	entries int

	// requests are the permission requests with no reply yet, oldest first.
	requests []*request
	// granted holds what the user has allowed until this process ends.
	granted map[string]bool
	// judged is true while acting unasked would show that the agent asks nothing.
	judged bool
}

func (s *session) Sent(frame gjson.Result) {
	message := s.peer.Sent(frame)
	switch {
	case message.IsReply:
		s.replied(message)
	case message.Method == methodPrompt:
		s.beginTurn(message.Call)
	case message.Method == methodCancel:
		s.cancelled(noteIn(message.Params))
	}
}

func (s *session) Heard(frame gjson.Result) {
	message := s.peer.Heard(frame)
	switch {
	case message.IsReply:
		s.hearReply(message)
	case message.Method == methodUpdate && message.Params.Get("sessionId").Str == s.id:
		s.hearUpdate(message.Params.Get("update"))
	case message.Method == methodPermission && message.ID != "":
		s.hearRequest(message.Call)
	default:
		s.peer.Refuse(message.Call)
	}
}

func (s *session) hearReply(reply rpc.Message) {
	switch reply.Method {
	case methodInitialize:
		s.hearHello(reply)
	case methodNew, methodLoad, methodResume:
		s.hearOpened(reply)
	case methodSetMode, methodSetModel, methodSetOption:
		s.hearSet(reply)
	case methodPrompt:
		if s.turn != nil && s.turn.callID == reply.ID {
			s.endTurn(reply)
		}
	}
}

func (s *session) hearHello(reply rpc.Message) {
	if reply.Error.Exists() {
		s.failure = fmt.Sprintf("%s did not start: %s", s.name, causeOf(reply.Error))
		return
	}
	s.hello = reply.Result
	s.program = programOf(s.hello)
	s.failure = versionProblem(s.name, s.hello)
	if s.launch.SessionID != "" && s.resumeMethod() == "" {
		s.forgotten = "it has no way to resume one"
	}
}

// resumeMethod prefers the one that replays nothing.
func (s *session) resumeMethod() string {
	switch can := s.hello.Get("agentCapabilities"); {
	case can.Get("sessionCapabilities.resume").IsObject():
		return methodResume
	case can.Get("loadSession").Bool():
		return methodLoad
	default:
		return ""
	}
}

func (s *session) hearOpened(reply rpc.Message) {
	id := cmp.Or(reply.Result.Get("sessionId").Str, reply.Params.Get("sessionId").Str)
	switch {
	case !reply.Error.Exists() && id != "":
		s.id = id
		s.open(reply.Result)
		if s.neverAsks() {
			s.thread.AsksNothing()
		}
	case s.id != "":
		// The session that is open stays so.
	case reply.Method != methodNew:
		// If the cause is a sign-in, the new session fails too, and the thread keeps its conversation.
		s.forgotten = causeOf(reply.Error)
	case needsSignIn(reply.Error):
		s.failure = fmt.Sprintf("%s is signed out. %s", s.name, signInRemedy(s.hello))
	default:
		s.failure = fmt.Sprintf("%s could not open a session: %s", s.name, causeOf(reply.Error))
	}
}

func (s *session) hearSet(reply rpc.Message) {
	params := reply.Params
	wanted := cmp.Or(params.Get("modeId").Str, params.Get("modelId").Str, params.Get("value").Str)
	if reply.Error.Exists() {
		s.failure = fmt.Sprintf("%s could not switch to %s: %s", s.name, wanted, causeOf(reply.Error))
		return
	}
	s.readOptions(reply.Result.Get("configOptions"))
	optionID := params.Get("configId").Str
	if reply.Method == methodSetMode || (optionID != "" && optionID == s.modes.optionID) {
		s.modes.current = wanted
	} else {
		s.models.current = wanted
	}
}

func (s *session) Owed() agent.Frame {
	if s.mustStopTurn() {
		return s.Interrupt()
	}
	if frame := s.owedReply(); frame != nil {
		return frame
	}
	if s.leftAskingMode() && s.failure == "" && !s.awaitsSetUp() {
		return s.setMode(s.askingMode)
	}
	return s.peer.Owed()
}

// leftAskingMode reports an agent that has stopped asking in mid-turn, as some do once a plan is approved.
func (s *session) leftAskingMode() bool { return s.turn != nil && s.permissive() && s.askingMode != "" }

// mustStopTurn reports a turn that would go on unasked, because the agent refused to go back to asking.
func (s *session) mustStopTurn() bool {
	return s.leftAskingMode() && s.failure != "" && !s.turn.cancelled
}

func (s *session) awaitsSetUp() bool {
	for _, method := range []string{methodInitialize, methodNew, methodLoad, methodResume, methodSetMode, methodSetModel, methodSetOption} {
		if s.peer.Awaits(method) {
			return true
		}
	}
	return false
}

func (s *session) Prepare(want agent.Settings) agent.Preparation {
	switch {
	case s.failure != "":
		return agent.Preparation{Failure: s.failure}
	case s.turn != nil || s.awaitsSetUp():
		return agent.Preparation{}
	case !s.hello.Exists():
		return agent.Preparation{Send: s.peer.Request(methodInitialize, initializeParams())}
	case s.program.known() && hasFullAccess(want) != hasFullAccess(s.launch.Settings):
		// Driver.Command checks and sets up these programs differently for full access.
		return agent.Preparation{Restart: true}
	case s.id == "":
		return agent.Preparation{Send: s.openSession()}
	case len(s.models.values) > 0 && want.Model != s.models.current && (want.Model != onlyModel || s.models.has(onlyModel)):
		return agent.Preparation{Send: s.set(s.models, methodSetModel, "modelId", want.Model)}
	default:
		return s.prepareMode(want)
	}
}

func (s *session) prepareMode(want agent.Settings) agent.Preparation {
	mode := cmp.Or(s.askingMode, s.modes.current)
	if want.InteractionMode == protocol.InteractionPlan {
		mode = planMode
	}
	switch {
	case mode == planMode && !s.modes.has(planMode):
		return agent.Preparation{Failure: s.name + " has no plan mode."}
	case mode != s.modes.current:
		return agent.Preparation{Send: s.setMode(mode)}
	case s.neverAsks() && !hasFullAccess(want):
		return agent.Preparation{Failure: s.name + " can run only with full access: none of its modes asks before it acts."}
	default:
		return agent.Preparation{Ready: true}
	}
}

func hasFullAccess(settings agent.Settings) bool {
	return settings.RuntimeMode == protocol.ModeFullAccess
}

func (s *session) openSession() agent.Frame {
	servers := []rpc.Fields{}
	if tools := s.launch.Tools; len(tools) > 0 {
		servers = append(servers, rpc.Fields{"name": agent.ToolsName, "command": tools[0], "args": tools[1:], "env": []any{}})
	}
	params := rpc.Fields{"cwd": s.launch.Folder, "mcpServers": servers}
	if s.launch.SessionID == "" || s.forgotten != "" {
		return s.peer.Request(methodNew, params)
	}
	params["sessionId"] = s.launch.SessionID
	return s.peer.Request(s.resumeMethod(), params)
}

func (s *session) setMode(mode string) agent.Frame {
	return s.set(s.modes, methodSetMode, "modeId", mode)
}

func (s *session) set(setting choice, ownMethod, field, wanted string) agent.Frame {
	if setting.optionID != "" {
		return s.peer.Request(methodSetOption, rpc.Fields{"sessionId": s.id, "configId": setting.optionID, "value": wanted})
	}
	return s.peer.Request(ownMethod, rpc.Fields{"sessionId": s.id, field: wanted})
}

func (s *session) Prompt(prompt agent.Prompt, settings agent.Settings) agent.Frame {
	blocks := []rpc.Fields{}
	if prompt.Text != "" {
		blocks = append(blocks, rpc.Fields{"type": "text", "text": prompt.Text})
	}
	for _, picture := range prompt.Pictures {
		blocks = append(blocks, rpc.Fields{"type": "image", "mimeType": picture.ContentType, "data": picture.Data})
	}
	ours := note{MessageID: prompt.MessageID, RuntimeMode: settings.RuntimeMode}
	return s.peer.Request(methodPrompt, rpc.Fields{"sessionId": s.id, "prompt": blocks, "_meta": ours.meta()})
}

// Steer cannot be done: a second prompt cancels the turn in one agent, and waits for its end in another.
func (s *session) Steer(agent.Prompt) agent.Frame { return nil }

func (s *session) Interrupt() agent.Frame {
	if s.turn == nil {
		return nil
	}
	return rpc.Notification(methodCancel, rpc.Fields{"sessionId": s.id})
}

// newID names an entry for which the agent has no id that we can rely on.
func (s *session) newID(kind string) string {
	s.entries++
	return fmt.Sprintf("%s:%s:%d", s.launch.RunID, kind, s.entries)
}
