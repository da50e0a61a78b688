package simulation

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

// codexServer is codex app-server. It answers turn/start before it has stored the prompt, and runs a repeated id again.
type codexServer struct {
	*agentProcess
	turnID string
	// unread has the prompts that it has accepted for that turn. It keeps none for the next.
	unread   []gjson.Result
	requests int
}

func resultFor(call gjson.Result, result object) object {
	return object{"id": json.RawMessage(call.Get("id").Raw), "result": result}
}

func errorFor(call gjson.Result, message string) object {
	return object{"id": json.RawMessage(call.Get("id").Raw), "error": object{"code": -32600, "message": message}}
}

func (m *machine) describeCodex(call gjson.Result) object {
	switch call.Get("method").Str {
	case "initialized":
		return nil
	case "model/list":
		return resultFor(call, object{"data": []object{{"model": "default", "isDefault": true}}})
	case "thread/turns/list":
		m.mu.Lock()
		defer m.mu.Unlock()
		if turns := m.storedTurns(call.Get("params.threadId").Str); len(turns) > 0 && !m.without.agentsHistory {
			return resultFor(call, object{"data": turns})
		}
		return errorFor(call, "thread not loaded")
	default:
		return resultFor(call, object{})
	}
}

func (m *machine) storedTurns(conversation string) (turns []object) {
	for _, t := range m.taken {
		if t.by.session == conversation && !t.forgotten {
			turns = append(turns, object{"items": []object{{"type": "userMessage", "clientId": t.MessageID}}})
		}
	}
	return turns
}

func (c *codexServer) notify(method string, params object) object {
	params["threadId"], params["turnId"] = c.session, c.turnID
	return object{"method": method, "params": params}
}

func (c *codexServer) hear(call gjson.Result) {
	params := call.Get("params")
	switch call.Get("method").Str {
	case "initialize":
		c.say(resultFor(call, object{}))
	case "thread/start", "thread/resume":
		c.open(call, params.Get("threadId").Str)
	case "turn/start":
		starts := c.turnID == ""
		c.turnID = cmp.Or(c.turnID, rand.Text())
		if c.say(resultFor(call, object{"turn": object{"id": c.turnID}})); starts {
			c.say(c.notify("turn/started", object{"turn": object{"id": c.turnID}}))
		}
		c.unread = append(c.unread, params)
		c.within(100*time.Millisecond, c.store)
	case "turn/interrupt":
		c.interrupt(call)
	case "thread/backgroundTerminals/list":
		c.say(resultFor(call, object{}))
	case "":
		c.answered(c.run.id+"-"+call.Get("id").Raw, cmp.Or(call.Get("result.decision").Str, call.Get("result.answers").Raw))
		c.within(100*time.Millisecond, c.store)
	}
}

func (c *codexServer) open(call gjson.Result, conversation string) {
	if conversation != "" && len(c.run.storedTurns(conversation)) == 0 {
		c.say(errorFor(call, "no rollout found"))
		return
	}
	c.session = cmp.Or(conversation, rand.Text())
	opened := object{"thread": object{"id": c.session}, "approvalPolicy": "untrusted", "approvalsReviewer": "user", "sandbox": object{"type": "readOnly"}}
	c.say(resultFor(call, opened))
}

func (c *codexServer) store() {
	for len(c.unread) > 0 && !c.blocked() && !c.dead {
		id := c.unread[0].Get("clientUserMessageId").Str
		c.take(id, c.unread[0].Get("input.0.text").Str)
		c.unread = c.unread[1:]
		c.run.mayDie(takingShare)
		c.say(c.notify("item/completed", object{"item": object{"type": "userMessage", "id": rand.Text(), "clientId": id}}))
	}
}

func (c *codexServer) interrupt(call gjson.Result) {
	if c.turnID == "" || call.Get("params.turnId").Str != c.turnID {
		c.say(errorFor(call, "no active turn"))
		return
	}
	if c.say(resultFor(call, object{})); c.blocked() {
		c.say(c.notify("serverRequest/resolved", object{"requestId": c.requests - 1}))
	}
	if c.turn != nil {
		c.end("interrupted")
	} else {
		c.ended(&agentTurn{Turn: sim.Turn{Status: "interrupted"}})
	}
}

func (c *codexServer) ask(request sim.Request) string {
	call := c.notify("item/commandExecution/requestApproval", object{"itemId": rand.Text(), "command": request.Detail, "cwd": c.run.project})
	if request.Kind == "question" {
		call = c.notify("item/tool/requestUserInput", object{"questions": []object{{"id": "which", "question": "Which?", "options": optionsOf(request)}}})
	}
	call["id"] = c.requests
	c.requests++
	c.say(call)
	return fmt.Sprint(c.run.id, "-", call["id"])
}

func (c *codexServer) ended(t *agentTurn) {
	if t.Reply != "" {
		c.say(c.notify("item/completed", object{"item": object{"type": "agentMessage", "id": rand.Text(), "text": t.Reply}}))
	}
	c.sayEnd(c.notify("turn/completed", object{"turn": object{"id": c.turnID, "status": t.Status}}), t)
	c.turnID, c.unread = "", nil
}
