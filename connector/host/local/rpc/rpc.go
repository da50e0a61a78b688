// Package rpc is JSON-RPC as a session folds it. Codex and ACP both speak it.
package rpc

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
)

// Fields is a JSON object.
type Fields = map[string]any

const methodNotFound = -32601

// Peer matches replies to requests. Its zero value is ready.
type Peer struct {
	lastID int64
	// ours and theirs hold the requests that have no reply yet, by id.
	ours, theirs map[string]Call
	// unserved lists the agent's requests that must be refused, oldest first.
	unserved []string
}

// Call is a request or, with no ID, a notification.
type Call struct {
	// ID is as the JSON has it.
	ID, Method string
	Params     gjson.Result
}

// Message is a call or, with IsReply, the reply to one.
type Message struct {
	Call
	IsReply       bool
	Result, Error gjson.Result
}

// Sent folds a frame of ours.
func (p *Peer) Sent(frame gjson.Result) Message {
	if frame.Get("method").Exists() {
		p.lastID = max(p.lastID, frame.Get("id").Int())
	}
	return fold(frame, &p.ours, p.theirs)
}

// Heard folds a frame of the agent's. A reply to nothing that we asked has no Method.
func (p *Peer) Heard(frame gjson.Result) Message { return fold(frame, &p.theirs, p.ours) }

func fold(frame gjson.Result, asked *map[string]Call, answered map[string]Call) Message {
	id := frame.Get("id").Raw
	if method := frame.Get("method"); method.Exists() {
		call := Call{ID: id, Method: method.Str, Params: frame.Get("params")}
		if *asked == nil {
			*asked = map[string]Call{}
		}
		if id != "" {
			(*asked)[id] = call
		}
		return Message{Call: call}
	}
	call := answered[id]
	delete(answered, id)
	return Message{Call: call, IsReply: true, Result: frame.Get("result"), Error: frame.Get("error")}
}

// Awaits reports whether a request of ours with this method has no reply yet.
func (p *Peer) Awaits(method string) bool {
	for _, call := range p.ours {
		if call.Method == method {
			return true
		}
	}
	return false
}

// Refuse marks a request of the agent's as one that we do not serve, so that it does not wait for ever.
func (p *Peer) Refuse(call Call) {
	if call.ID != "" {
		p.unserved = append(p.unserved, call.ID)
	}
}

// Owed returns the next refusal, or nil.
func (p *Peer) Owed() agent.Frame {
	for _, id := range p.unserved {
		if _, open := p.theirs[id]; open {
			return Fields{
				"jsonrpc": "2.0",
				"id":      json.RawMessage(id),
				"error":   Fields{"code": methodNotFound, "message": "This client does not serve that method."},
			}
		}
	}
	return nil
}

// Request returns our next request.
func (p *Peer) Request(method string, params any) agent.Frame {
	return Fields{"jsonrpc": "2.0", "id": p.lastID + 1, "method": method, "params": params}
}

// Notification returns a call that gets no reply.
func Notification(method string, params any) agent.Frame {
	return Fields{"jsonrpc": "2.0", "method": method, "params": params}
}

// Reply answers the agent's request with this id.
func Reply(id string, result any) agent.Frame {
	return Fields{"jsonrpc": "2.0", "id": json.RawMessage(id), "result": result}
}

// Ask makes one call on a pipe, and returns its reply, which has a result or an error.
func Ask(pipe *agent.Pipe, method string, params any) (Message, error) {
	reply, err := pipe.Ask(Fields{"jsonrpc": "2.0", "id": method, "method": method, "params": params}, func(frame gjson.Result) bool {
		return frame.Get("id").Str == method && !frame.Get("method").Exists()
	})
	return Message{Call: Call{Method: method}, IsReply: true, Result: reply.Get("result"), Error: reply.Get("error")}, err
}
