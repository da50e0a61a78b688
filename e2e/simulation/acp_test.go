package simulation

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

// acpServer is an ACP agent that behaves as Gemini CLI does. It acknowledges no prompt, and keeps no id of ours.
type acpServer struct {
	*agentProcess
	// prompt is the call that the running turn's end answers.
	prompt    gjson.Result
	cancelled bool
	requests  int
}

func describeACP(call gjson.Result) object {
	if call.Get("method").Str == "initialize" {
		return resultFor(call, object{"protocolVersion": 1, "agentCapabilities": object{"loadSession": true}})
	}
	return resultFor(call, object{"sessionId": cmp.Or(call.Get("params.sessionId").Str, rand.Text())})
}

func (a *acpServer) update(kind, text string) {
	update := object{"sessionUpdate": kind, "content": object{"type": "text", "text": text}}
	a.say(object{"method": "session/update", "params": object{"sessionId": a.session, "update": update}})
}

func (a *acpServer) hear(call gjson.Result) {
	switch call.Get("method").Str {
	case "session/prompt":
		a.begin(call)
	case "session/cancel":
		// With a request open, it hangs until that is answered.
		if a.cancelled = a.turn != nil; a.cancelled && !a.blocked() {
			a.end("interrupted")
		}
	case "":
		if !a.cancelled {
			a.answered(a.cardID(call.Get("id").Raw), call.Get("result.outcome.optionId").Str)
		} else if a.turn != nil {
			a.end("interrupted")
		}
	default:
		a.say(describeACP(call))
	}
}

// begin cancels a turn that still runs.
func (a *acpServer) begin(call gjson.Result) {
	if a.turn != nil {
		a.end("interrupted")
	}
	a.session, a.prompt, a.cancelled = call.Get("params.sessionId").Str, call, false
	t := a.take(call.Get("params._meta.agentctl.messageId").Str, call.Get("params.prompt.0.text").Str)
	a.run.mayDie(takingShare)
	a.within(2*time.Second, func() {
		if a.turn == t {
			a.update("agent_thought_chunk", "Hm.")
		}
	})
}

func (a *acpServer) cardID(callID any) string { return fmt.Sprint(a.run.id, ":request:", callID) }

func (a *acpServer) ask(request sim.Request) string {
	if request.Kind == "question" {
		return ""
	}
	a.requests++
	a.say(object{"id": a.requests, "method": "session/request_permission", "params": object{
		"sessionId": a.session,
		"toolCall":  object{"toolCallId": rand.Text(), "kind": "execute", "title": request.Detail, "rawInput": object{"command": request.Detail}},
		"options":   []object{{"kind": "allow_once", "optionId": "accept"}, {"kind": "reject_once", "optionId": "decline"}},
	}})
	return a.cardID(a.requests)
}

func (a *acpServer) ended(t *agentTurn) {
	switch t.Status {
	case "completed":
		a.update("agent_message_chunk", t.Reply)
		a.sayEnd(resultFor(a.prompt, object{"stopReason": "end_turn"}), t)
	case "failed":
		a.sayEnd(errorFor(a.prompt, "The model failed."), t)
	default:
		a.sayEnd(resultFor(a.prompt, object{"stopReason": "cancelled"}), t)
	}
}
