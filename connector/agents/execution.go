package agents

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

const (
	maxUnsettled = 256
	// rejoinWithin is how long the same input means the same call, while its end is not known.
	rejoinWithin = 15 * time.Minute

	keepWaiting = "It is still running. Call this tool again with exactly the same input to go on waiting: that does not run it twice."
	findOut     = "The call may or may not have run. Call this tool again with exactly the same input to find out: that does not run it twice. " +
		"If it is still unknown, tell the user, and do not try it another way."
)

// execution is a call whose end the agent has not been told.
type execution struct {
	key, requestID string
	startedAt      time.Time
	// mayHaveRun outlives one tool call, so that a later refusal is not taken for the whole truth.
	mayHaveRun bool
}

// execute runs a call to its end. If that cannot be learned in time, a repeat of the input takes up the same call.
func (s *server) execute(ctx context.Context, threadID string, t tool, input map[string]json.RawMessage) json.RawMessage {
	e := s.rejoin(protocol.Key(threadID, t.name, canonical(input)))
	input["clientRequestId"] = encode(e.requestID)
	a := s.ask(ctx, question{ThreadID: threadID, Route: t.route, Body: encode(input)}, !t.readOnly)
	switch {
	case a.Trouble == nil:
	case t.readOnly || (!a.Trouble.Uncertain && !e.mayHaveRun):
		return a.Trouble.reply()
	default:
		s.remember(e)
		return encode(map[string]string{"status": "unknown", "code": a.Trouble.Code, "message": a.Trouble.Message, "instruction": findOut})
	}
	reply, ended := s.await(ctx, threadID, a.Body)
	// An agent that has stopped listening has not been told.
	if !ended || ctx.Err() != nil {
		s.remember(e)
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

func (s *server) rejoin(key string) *execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsettled = slices.DeleteFunc(s.unsettled, func(e *execution) bool { return s.Clock.Since(e.startedAt) > rejoinWithin })
	i := slices.IndexFunc(s.unsettled, func(e *execution) bool { return e.key == key })
	if i < 0 {
		return &execution{key: key, requestID: rand.Text(), startedAt: s.Clock.Now()}
	}
	e := s.unsettled[i]
	s.unsettled = slices.Delete(s.unsettled, i, i+1)
	return e
}

func (s *server) remember(e *execution) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.mayHaveRun = true
	s.unsettled = append(s.unsettled[max(0, len(s.unsettled)+1-maxUnsettled):], e)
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
