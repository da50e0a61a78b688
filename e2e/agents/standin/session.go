package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"github.com/natefinch/atomic"
	"github.com/tidwall/gjson"
)

type session struct {
	*agent
	id, folder  string
	servers     []gjson.Result
	model, mode string
	// cancel ends the latest turn.
	cancel context.CancelFunc

	// working is held for the whole of a turn.
	working  sync.Mutex
	messages []message
}

func (s *session) offer() object {
	var listedModels, listedModes []object
	for _, model := range models {
		listedModels = append(listedModels, object{"modelId": model, "name": model})
	}
	for _, mode := range modes {
		listedModes = append(listedModes, object{"id": mode, "name": mode})
	}
	return object{
		"models": object{"currentModelId": s.model, "availableModels": listedModels},
		"modes":  object{"currentModeId": s.mode, "availableModes": listedModes},
	}
}

func (s *session) update(kind string, fields object) {
	fields["sessionUpdate"] = kind
	s.client.send(object{"method": "session/update", "params": object{"sessionId": s.id, "update": fields}})
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func (s *session) say(text string) {
	s.update("agent_message_chunk", object{"content": textBlock(text)})
}

func (s *session) file() string { return filepath.Join(s.store, s.id+".json") }

// load replays the whole conversation before it is answered.
func (s *session) load() error {
	stored, err := os.ReadFile(s.file())
	if os.IsNotExist(err) {
		return &failure{Code: -32002, Message: "Session not found"}
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(stored, &s.messages); err != nil {
		return err
	}
	for _, m := range s.messages {
		switch m.Role {
		case "user":
			s.update("user_message_chunk", object{"content": textBlock(m.text())})
		case "assistant":
			s.say(m.text())
		default:
			s.update("tool_call", object{"toolCallId": m.CallID, "title": "Tool", "kind": "execute", "status": "completed"})
		}
	}
	return nil
}

func (s *session) remember(m message) error {
	s.messages = append(s.messages, m)
	stored, err := json.Marshal(s.messages)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.store, 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(s.file(), bytes.NewReader(stored))
}

// prompt cancels the turn before it, if that still runs.
func (s *session) prompt(blocks gjson.Result) later {
	s.cancel()
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	return func() (any, error) {
		s.working.Lock()
		defer s.working.Unlock()
		err := s.work(ctx, userMessage(blocks))
		if ctx.Err() != nil {
			return object{"stopReason": "cancelled"}, nil
		}
		return object{"stopReason": "end_turn"}, err
	}
}

// work goes between the model and the tools until the model has only words.
func (s *session) work(ctx context.Context, next message) error {
	for {
		if err := s.remember(next); err != nil {
			return err
		}
		reply, err := complete(ctx, s.modelURL, s.model, s.messages, s.say)
		if err != nil {
			// An unanswered prompt must not look like a part of the next.
			_ = s.remember(textMessage("assistant", "")) // the turn has failed already
			return err
		}
		if err := s.remember(reply); err != nil || len(reply.Calls) == 0 {
			return err
		}
		next = s.use(ctx, reply.Calls[0])
	}
}
