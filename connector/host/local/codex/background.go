package codex

import (
	"cmp"
	"slices"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// ending is how a conversation's last turn ended.
type ending struct{ turnID, state string }

// settleTurn deals with what a turn has left unfinished. Codex keeps such a command running, even after an
// interrupt. We end it then, since whoever interrupts wants it to stop.
func (s *session) settleTurn(conversation string, end ending) {
	s.endings[conversation] = end
	for _, it := range slices.Clone(s.items) {
		if it.turnID == end.turnID {
			s.settleItem(it, end.state)
		}
	}
	if end.state == protocol.TurnInterrupted {
		s.listProcesses(conversation)
	}
}

// settleLate deals with a command that Codex reports only after the end of its turn.
func (s *session) settleLate(it *item) {
	end := s.endings[it.conversation]
	if end.turnID != it.turnID || !it.isCommand() {
		return
	}
	s.settleItem(it, end.state)
	if end.state == protocol.TurnInterrupted {
		s.listProcesses(it.conversation)
	}
}

func (s *session) settleItem(it *item, state string) {
	runs := it.isCommand() && !it.asking
	if runs && state != protocol.TurnInterrupted {
		it.background = true
		s.show(it, it.begun, protocol.StepRunning)
		s.thread.Subtask(host.Subtask{ID: it.id, Status: "running", Background: true})
		return
	}
	it.status = cmp.Or(it.status, protocol.StepInterrupted)
	s.show(it, it.begun, it.status)
	if !runs {
		s.forget(it)
	}
}

// listProcesses is the only way to learn the process of a command that had to be approved.
func (s *session) listProcesses(conversation string) {
	s.errands = append(s.errands, errand{"thread/backgroundTerminals/list", rpc.Fields{"threadId": conversation}})
}

// terminate ends the listed processes, except those of turns that were not interrupted.
func (s *session) terminate(list rpc.Message) {
	conversation := list.Params.Get("threadId").Str
	for _, process := range list.Result.Get("data").Array() {
		wanted := slices.ContainsFunc(s.items, func(it *item) bool {
			return it.status != protocol.StepInterrupted && it.conversation == conversation && it.begun.Get("id").Str == process.Get("itemId").Str
		})
		if !wanted {
			params := rpc.Fields{"threadId": conversation, "processId": process.Get("processId").Str}
			s.errands = append(s.errands, errand{"thread/backgroundTerminals/terminate", params})
		}
	}
}

// subtaskStatus takes the status of a step that has ended.
func subtaskStatus(status string) string {
	if status == protocol.StepDeclined {
		return "stopped"
	}
	return status
}
