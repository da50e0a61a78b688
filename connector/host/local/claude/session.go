package claude

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

var modelCommand = lazy.Regexp(`^(?:model |config .*\bmodel=)(\S{1,200})`)

// session folds the lines of one process.
type session struct {
	driver driver
	launch agent.Launch
	thread agent.Thread

	// controls counts our control requests, and pending holds those that have no response yet.
	controls int
	pending  map[string]gjson.Result
	// mode and model are what Claude Code is really in. mode is empty until it has said.
	mode, model string
	// chosenModel is one that a prompt has named, until we have set it.
	chosenModel string
	failure     string
	sessionID   string
	// speaker is the model's own name, as its last message had it.
	speaker string

	// prompts leads from the uuid of each that has not ended to its message's id. started holds those that it has taken.
	prompts map[string]string
	started map[string]bool
	inTurn  bool
	turns   int

	transcript
	requests
}

// Session implements agent.Driver.
func (d driver) Session(launch agent.Launch, thread agent.Thread) agent.Session {
	return &session{
		driver: d, launch: launch, thread: thread, model: launch.Settings.Model,
		pending: map[string]gjson.Result{}, prompts: map[string]string{}, started: map[string]bool{},
		transcript: transcript{calls: map[string]*call{}},
		requests:   requests{open: map[string]gjson.Result{}, toolMessages: map[string]json.RawMessage{}},
	}
}

func (s *session) control(request fields) agent.Frame {
	return control(fmt.Sprint("r", s.controls+1), request)
}

// Sent implements agent.Session.
func (s *session) Sent(frame gjson.Result) {
	switch frame.Get("type").Str {
	case "control_request":
		s.controls++
		s.pending[frame.Get("request_id").Str] = frame.Get("request")
		s.timersUnknown = s.timersUnknown && frame.Get("request.subtype").Str != "initialize"
	case "control_response":
		s.answered(frame.Get("response"))
	case "user":
		id := frame.Get("uuid").Str
		s.prompts[strings.Clone(id)] = strings.Clone(cmp.Or(frame.Get(messageIDField).Str, id)) // the line may hold pictures
	}
}

// Heard implements agent.Session.
func (s *session) Heard(frame gjson.Result) {
	switch frame.Get("type").Str {
	case "stream_event":
		s.streamed(frame)
	case "assistant":
		s.spoke(frame)
		s.modelChosen(frame)
		s.measure(frame)
	case "rate_limit_event":
		s.thread.Allow(allowancesOf(frame.Get("rate_limit_info")))
	case "conversation_reset":
		s.thread.Restart()
	case "user":
		s.toolsEnded(frame)
	case "command_lifecycle":
		s.promptMoved(frame.Get("command_uuid").Str, frame.Get("state").Str)
	case "result":
		s.identify(frame)
		s.countResult(frame)
		s.turnEnded(frame)
	case "system":
		s.system(frame)
	case "control_request":
		s.asked(frame.Get("request_id").Str, frame.Get("request"))
	case "control_cancel_request":
		s.withdrawn(frame.Get("request_id").Str)
	case "control_response":
		s.responded(frame.Get("response"))
	}
}

func (s *session) responded(response gjson.Result) {
	request, ours := s.pending[response.Get("request_id").Str]
	if !ours {
		return // our own answers are echoed
	}
	delete(s.pending, response.Get("request_id").Str)
	result := response.Get("response")
	switch subtype := request.Get("subtype").Str; {
	case subtype == "interrupt":
	case response.Get("subtype").Str != "success":
		s.failure = "Claude Code refused this thread's settings: " + response.Get("error").Str
	case subtype == "initialize":
		s.mode = cmp.Or(s.mode, result.Get("current_permission_mode").Str, permissionMode(s.launch.Settings))
		s.thread.Offer(commandsOf(result))
		s.countTimers(result.Get("work_in_flight.session_crons").Int())
	case subtype == "set_model":
		s.model = request.Get("model").Str
		s.chosenModel = ""
	case subtype == "set_permission_mode":
		s.mode = cmp.Or(result.Get("mode").Str, request.Get("mode").Str)
		if s.mode != request.Get("mode").Str {
			s.failure = fmt.Sprintf("Claude Code stays in its mode %s, and will not go into %s.", s.mode, request.Get("mode").Str)
		}
	}
}

func (s *session) promptMoved(id, state string) {
	messageID, ours := s.prompts[id]
	switch {
	case !ours || state == "queued":
		return
	case state == "started":
		s.started[id] = true
		s.beginTurn()
		s.thread.Take(messageID)
		return
	case s.started[id]:
	case state == "completed":
		s.thread.Take(messageID)
		s.thread.EndTurn(protocol.TurnError, "Claude Code had this prompt before it was last ended, and does not run it again.")
	default:
		s.thread.Refuse(messageID, "Claude Code dropped the prompt.")
	}
	delete(s.prompts, id)
	delete(s.started, id)
}

func (s *session) beginTurn() {
	if !s.inTurn {
		s.inTurn = true
		s.turns++
	}
}

func (s *session) turnEnded(result gjson.Result) {
	switch {
	case strings.HasPrefix(result.Get("terminal_reason").Str, "aborted"):
		s.endTurn(protocol.TurnInterrupted, "")
	case result.Get("is_error").Bool(), result.Get("prompt_ending.kind").Str == "blocked_by_hook":
		s.endTurn(protocol.TurnError, cmp.Or(result.Get("result").Str, result.Get("errors.0").Str, result.Get("subtype").Str))
	default:
		s.endTurn(protocol.TurnCompleted, "")
	}
}

func (s *session) endTurn(state, cause string) {
	s.inTurn = false
	s.timersUnknown = s.usesTimers
	s.thread.EndTurn(state, cause)
}

func (s *session) system(frame gjson.Result) {
	switch frame.Get("subtype").Str {
	case "init":
		// It comes before every turn, also one that a subagent's end brings about.
		s.beginTurn()
		s.thread.BeginTurn()
		s.identify(frame)
		s.switched(frame.Get("permissionMode").Str)
	case "commands_changed":
		s.thread.Offer(commandsOf(frame))
	case "status":
		s.switched(frame.Get("permissionMode").Str)
	case "session_state_changed":
		if frame.Get("state").Str == "idle" && s.inTurn {
			s.endTurn(protocol.TurnCompleted, "")
		}
	case "api_retry":
		text := fmt.Sprintf("The model's service failed (%s). Trying again, %d of %d.",
			strings.TrimSpace(frame.Get("error_status").String()+" "+frame.Get("error").Str), frame.Get("attempt").Int(), frame.Get("max_retries").Int())
		s.thread.Step(agent.Step{ID: fmt.Sprint("retry_", s.launch.RunID, "_", s.turns), Kind: protocol.EntryError, Text: text})
	case "compact_boundary":
		s.thread.Count(protocol.Usage{ContextTokens: agent.Tokens(frame.Get("compact_metadata.post_tokens"))})
	case "task_started":
		s.thread.Subtask(host.Subtask{ID: frame.Get("task_id").Str, Status: "running", Background: frame.Get("task_type").Str == "local_bash"})
	case "task_notification", "task_updated":
		s.taskEnded(frame)
	}
}

// identify follows the session's id, which /clear changes.
func (s *session) identify(frame gjson.Result) {
	id := frame.Get("session_id").Str
	if id == "" || id == s.sessionID {
		return
	}
	if s.sessionID == "" && s.launch.SessionID != "" && id == uuidOf(s.launch.RunID) {
		s.thread.Step(
			agent.Step{
				ID:   "anew_" + s.launch.RunID,
				Kind: protocol.EntryError,
				Text: "Claude Code no longer has this conversation, so it starts without what came before.",
			},
		)
	}
	s.sessionID = strings.Clone(id)
	s.thread.Identify(s.sessionID)
}

// switched follows a mode that Claude Code has gone into by itself, or with an approved plan.
func (s *session) switched(mode string) {
	if mode == "" || mode == s.mode || s.awaits("set_permission_mode") {
		return
	}
	s.mode = strings.Clone(mode)
	if settings := settingsOf(mode); settings != (agent.Settings{}) {
		s.thread.Switch(settings.RuntimeMode, settings.InteractionMode)
	}
}

// modelChosen follows a prompt such as "/model haiku". Only the reply's words say whether it worked.
func (s *session) modelChosen(frame gjson.Result) {
	run := frame.Get("local_command_run")
	match := modelCommand().FindStringSubmatch(run.Get("command").Str + " " + run.Get("args").Str)
	if match != nil && strings.Contains(strings.ToLower(textOf(frame.Get("message.content"))), "set model to") {
		s.model = ""
		s.chosenModel = match[1] // once the thread has it, it is set as any other is
	}
}

func (s *session) awaits(subtype string) bool {
	for _, request := range s.pending {
		if request.Get("subtype").Str == subtype {
			return true
		}
	}
	return false
}

// Owed implements agent.Session.
func (s *session) Owed() agent.Frame {
	if len(s.unserved) > 0 {
		refusal := fields{"subtype": "error", "request_id": s.unserved[0], "error": "This client does not serve that request."}
		return fields{"type": "control_response", "response": refusal}
	}
	if s.timersUnknown {
		return s.control(fields{"subtype": "initialize"}) // it may be repeated, and counts the timers
	}
	return nil
}

// Prepare implements agent.Session.
func (s *session) Prepare(want agent.Settings) agent.Preparation {
	switch {
	case s.failure != "":
		return agent.Preparation{Failure: s.failure}
	case (want.RuntimeMode == protocol.ModeFullAccess) != (s.launch.Settings.RuntimeMode == protocol.ModeFullAccess):
		// Only a process that was started for it can skip its questions, and no other should be able to.
		return agent.Preparation{Restart: true}
	case len(s.pending) > 0:
		return agent.Preparation{}
	case s.mode == "":
		return agent.Preparation{Send: s.control(fields{"subtype": "initialize"})}
	case s.chosenModel != "" && s.chosenModel != want.Model:
		return agent.Preparation{Model: s.chosenModel}
	case s.model != want.Model:
		return agent.Preparation{Send: s.control(fields{"subtype": "set_model", "model": want.Model})}
	case s.mode != permissionMode(want):
		return agent.Preparation{Send: s.control(fields{"subtype": "set_permission_mode", "mode": permissionMode(want)})}
	default:
		return agent.Preparation{Ready: true}
	}
}

// messageIDField is ours. Claude Code ignores it, and it tells a session that folds the line which prompt this is.
const messageIDField = "agent_controller_message_id"

// Prompt implements agent.Session.
func (s *session) Prompt(prompt agent.Prompt, _ agent.Settings) agent.Frame {
	var content any = prompt.Text
	if len(prompt.Pictures) > 0 {
		var blocks []fields
		for _, picture := range prompt.Pictures {
			source := fields{"type": "base64", "media_type": picture.ContentType, "data": base64.StdEncoding.EncodeToString(picture.Data)}
			blocks = append(blocks, fields{"type": "image", "source": source})
		}
		content = append(blocks, fields{"type": "text", "text": prompt.Text})
	}
	return fields{
		"type": "user", "uuid": uuidOf(prompt.MessageID), messageIDField: prompt.MessageID,
		"parent_tool_use_id": nil, "message": fields{"role": "user", "content": content},
	}
}

// Steer implements agent.Session. The prompt joins at the next tool's end, or else starts the next turn.
func (s *session) Steer(prompt agent.Prompt) agent.Frame { return s.Prompt(prompt, agent.Settings{}) }

// Interrupt implements agent.Session.
func (s *session) Interrupt() agent.Frame {
	return s.control(fields{"subtype": "interrupt", "cancel_queued": true})
}
