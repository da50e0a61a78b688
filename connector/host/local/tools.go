package local

import (
	"context"
	"encoding/json"

	"agentcontroller/connector/host/local/agent"
)

// maxServed bounds the MCP messages of one agent that are worked on at once. The others wait.
const maxServed = 64

// ToolServer answers one of an agent's MCP messages, or a notification with nil.
// After a restart it is given the unanswered ones again, under the same ids.
type ToolServer func(ctx context.Context, id string, message json.RawMessage) json.RawMessage

// serveTools starts on the MCP messages that the agent waits on, and gives up those that it no longer does.
func (t *thread) serveTools() {
	p := t.process
	if p == nil {
		return
	}
	carrier, carries := p.session.(agent.ToolCarrier)
	if !carries || t.host.ToolServer == nil {
		return
	}
	var waiting map[string]json.RawMessage
	if !p.lost && t.Run.Ending == "" {
		waiting = carrier.ToolMessages()
	}
	for id, giveUp := range p.served {
		if waiting[id] == nil {
			giveUp()
			delete(p.served, id)
		}
	}
	for id, message := range waiting {
		if p.served[id] != nil || len(p.served) >= maxServed {
			continue
		}
		if p.tools == nil {
			p.tools = t.host.ToolServer(t.ID, t.runFolder())
		}
		ctx, giveUp := context.WithCancel(t.host.life)
		p.served[id] = giveUp
		t.host.working.Go(func() {
			reply := p.tools(ctx, id, message)
			t.lock()
			defer t.unlock()
			if ctx.Err() == nil {
				t.send("", carrier.ToolReply(id, reply))
			}
		})
	}
}
