package agents

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

const (
	keepWaiting = "It is still running. Call this tool again with exactly the same input to go on waiting: that does not run it twice."
	findOut     = "The call may or may not have run. Call this tool again with exactly the same input to find out: that does not run it twice. " +
		"If it is still unknown, tell the user, and do not try it another way."
)

// execute runs a call to its end. If that cannot be learned in time, a repeat of the input takes up the same call.
func (s *server) execute(ctx context.Context, threadID, askedAs string, t tool, input map[string]json.RawMessage) json.RawMessage {
	e, mayHaveRun, err := s.executions.take(protocol.Key(threadID, t.name, canonical(input)), askedAs, s.Clock.Now())
	var a answer
	ended := false
	if err != nil {
		a.Trouble = &trouble{Code: codeNotStored, Message: "The call cannot be stored on this machine: " + err.Error() + "."}
	} else {
		// An agent that has stopped listening has not been told.
		defer func() { s.executions.release(e, ended && ctx.Err() == nil) }()
		input["clientRequestId"] = encode(e.RequestID)
		a = s.ask(ctx, question{ThreadID: threadID, Route: t.route, Body: encode(input)}, !t.readOnly)
	}
	var reply json.RawMessage
	switch {
	case a.Trouble == nil:
		reply, ended = s.await(ctx, threadID, a.Body)
	case t.readOnly || (!a.Trouble.Uncertain && !mayHaveRun):
		reply = a.Trouble.reply()
		ended = true
	default: // a refusal says nothing of an attempt before it
		reply = encode(map[string]string{"status": "unknown", "code": a.Trouble.Code, "message": a.Trouble.Message, "instruction": findOut})
	}
	return reply
}

// await polls one call, or each call of a batch.
func (s *server) await(ctx context.Context, threadID string, reply json.RawMessage) (_ json.RawMessage, ended bool) {
	if batch := gjson.GetBytes(reply, "results"); batch.IsArray() {
		results := []json.RawMessage{}
		allEnded := true
		for _, entry := range batch.Array() {
			result, ended := s.await(ctx, threadID, json.RawMessage(entry.Raw))
			results = append(results, result)
			allEnded = allEnded && ended
		}
		reply = with(reply, "results", results)
		if !allEnded {
			reply = with(reply, "instruction", keepWaiting)
		}
		return reply, allEnded
	}
	for gjson.GetBytes(reply, "status").Str == "running" {
		a := s.ask(ctx, question{ThreadID: threadID, Route: "tool-calls/" + gjson.GetBytes(reply, "callId").Str}, true)
		switch {
		case a.Trouble == nil:
			reply = a.Body
		case ctx.Err() != nil:
			return with(reply, "instruction", keepWaiting), false
		default:
			return with(with(with(reply, "status", "unknown"), "message", a.Trouble.Message), "instruction", findOut), false
		}
	}
	return reply, true
}

// canonical is the same whatever the order of the keys.
func canonical(input map[string]json.RawMessage) string {
	var plain any
	decoder := json.NewDecoder(bytes.NewReader(encode(input)))
	decoder.UseNumber()
	_ = decoder.Decode(&plain) // we have just encoded it
	return string(encode(plain))
}

func with(object json.RawMessage, field string, value any) json.RawMessage {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(object, &fields) // a field of it has been read already
	fields[field] = encode(value)
	return encode(fields)
}
