package codex

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// subagent is another conversation in our process. Each of its turns is a step.
type subagent struct {
	task string
	// turnID is empty while it rests. rootTurnID is the turn of ours that it works for.
	turnID, rootTurnID string
}

func (s *session) subagent(conversation string) *subagent {
	if s.subagents[conversation] == nil {
		s.subagents[conversation] = &subagent{}
	}
	return s.subagents[conversation]
}

func (a *subagent) step(status string) agent.Step {
	return agent.Step{ID: a.turnID, Kind: protocol.EntryStep, Text: lines("Subagent", a.task), Status: status, Background: true}
}

// nameSubagents learns a subagent's task from the item that starts it, which may come after its turn has begun.
// Newer models give it a path, and older ones a prompt.
func (s *session) nameSubagents(item gjson.Result) {
	task := cmp.Or(item.Get("agentPath").Str, item.Get("prompt").Str)
	for _, conversation := range slices.Concat(texts(item.Get("agentThreadId")), texts(item.Get("receiverThreadIds"))) {
		a := s.subagent(conversation)
		if task == "" || task == a.task {
			continue
		}
		a.task = task
		if a.turnID != "" {
			s.thread.Step(a.step(protocol.StepRunning))
		}
	}
}

func (s *session) subagentStarted(conversation string, started gjson.Result) {
	a := s.subagent(conversation)
	a.turnID = started.Get("id").Str
	a.rootTurnID = cmp.Or(started.Get("rootTurnId").Str, s.turn.id) // older releases do not say
	s.thread.Step(a.step(protocol.StepRunning))
	s.thread.Subtask(host.Subtask{ID: conversation, Status: "running"})
	if last := s.endings[s.conversation]; last.state == protocol.TurnInterrupted && last.turnID == a.rootTurnID {
		s.interruptSubagents(last.turnID)
	}
}

func (s *session) subagentEnded(conversation string, ended gjson.Result) {
	state, cause := outcome(ended)
	a := s.subagent(conversation)
	a.turnID = ended.Get("id").Str
	s.settleTurn(conversation, ending{turnID: a.turnID, state: state})

	step := a.step(state)
	step.Output = lines(texts(ended.Get(`items.#(type=="agentMessage")#.text`))...)
	if state == protocol.TurnError {
		step.Status = protocol.StepFailed
		step.Output = cause
	}
	s.thread.Step(step)
	s.thread.Subtask(host.Subtask{ID: conversation, Status: subtaskStatus(step.Status)})
	a.turnID = ""
}

// interruptSubagents stops those that work for a turn. Codex lets them go on.
func (s *session) interruptSubagents(turnID string) {
	for _, conversation := range slices.Sorted(maps.Keys(s.subagents)) {
		if a := s.subagents[conversation]; a.turnID != "" && a.rootTurnID == turnID {
			s.errands = append(s.errands, errand{"turn/interrupt", rpc.Fields{"threadId": conversation, "turnId": a.turnID}})
		}
	}
}
