package sim

import (
	"cmp"
	"encoding/json"
)

// SecondProvider can run only with Config.TwoProviders.
const SecondProvider = "second"

func (s *Server) providers() []fields {
	if !s.TwoProviders {
		return providers
	}
	return append([]fields{{
		"instanceId": SecondProvider, "driver": SecondProvider, "displayName": "Another scripted agent", "enabled": true, "installed": true,
		"status": "ready", "auth": fields{"status": "authenticated"}, "models": []fields{{"slug": "other", "name": "Other", "capabilities": nil}},
	}}, providers...)
}

// configure changes a thread's title or settings. Some changes restart its agent, which kills a running turn.
func (s *Server) configure(thread *Thread, c command) {
	changed := *thread
	changed.Title = cmp.Or(c.Title, thread.Title)
	changed.Mode = cmp.Or(c.RuntimeMode, thread.Mode)
	changed.Interaction = cmp.Or(c.InteractionMode, thread.Interaction)
	if c.ModelSelection != nil {
		changed.Model = c.ModelSelection
	}
	s.commit(change{Thread: &changed, CommandID: c.CommandID})
	restarts := c.Type == "provider.switch" || (changed.Mode != thread.Mode && (s.Protocol == 1 || thread.ID == FixedModeThread))
	if turn := changed.active(); restarts && turn.Number != 0 {
		s.finish(turn, interrupted, "")
		s.startNext(&changed)
	}
}

// modelFor is a prompt's own model or else its thread's, except that on protocol 1 an agent keeps the one that it has.
func (s *Server) modelFor(thread *Thread, own json.RawMessage) Model {
	model := Model{InstanceID: "simulated", Model: "scripted"}
	_ = json.Unmarshal(thread.Model, &model) // most threads have the usual one
	if s.Protocol == 1 {
		model = cmp.Or(thread.latest().Model, model)
	}
	_ = json.Unmarshal(own, &model)
	return model
}
