package t3

import (
	"context"
	"fmt"

	"agentcontroller/shared/protocol"
)

// Differing leaves out of settings what the thread has already.
func (v View) Differing(wanted protocol.Settings) protocol.Settings {
	if wanted.RuntimeMode == v.RuntimeMode {
		wanted.RuntimeMode = ""
	}
	if wanted.InteractionMode == v.InteractionMode {
		wanted.InteractionMode = ""
	}
	if m := wanted.ModelSelection; m != nil && m.InstanceID == v.model.InstanceID && m.Model == v.model.Model && string(m.Options) == string(v.model.Options) {
		wanted.ModelSelection = nil
	}
	return wanted
}

// DisturbedBy reports changes for which T3 may restart the agent during its turn, or which would reach a prompt that is queued already.
func (v View) DisturbedBy(changes protocol.Settings) bool {
	switch {
	case !v.Busy || changes == protocol.Settings{}:
		return false
	case !v.TakesQueue:
		return changes.RuntimeMode != ""
	default:
		return len(v.queuedRuns) > 0 || changes.ModelSelection != nil || (changes.RuntimeMode != "" && v.ModeFixed)
	}
}

// switching is what a provider says about moving a conversation to or from it.
type switching struct {
	InstanceID   string `json:"instanceId"`
	Driver       string `json:"driver"`
	OneModel     bool   `json:"requiresNewThreadForModelChange"`
	Continuation struct {
		Group string `json:"groupKey"`
	} `json:"continuation"`
}

// ModelLock says why a thread cannot move to a model, if so. Protocol 1 would take the change, and fail every later turn.
func (s *Session) ModelLock(ctx context.Context, seen View, to *protocol.ModelSelection) (reason string, _ error) {
	if to == nil || !seen.boundToProvider || (to.InstanceID == seen.model.InstanceID && to.Model == seen.model.Model) {
		return "", nil
	}
	var config struct {
		Providers []switching `json:"providers"`
	}
	raw, err := s.socket.call(ctx, "server.getConfig", fields{})
	if err == nil {
		err = decode(raw, &config)
	}
	byID := map[string]switching{}
	for _, provider := range config.Providers {
		byID[provider.InstanceID] = provider
	}
	old := byID[seen.model.InstanceID]
	next := byID[to.InstanceID]
	sharesHistory := old.Driver == next.Driver && old.Continuation.Group != "" && old.Continuation == next.Continuation
	switch {
	case err != nil:
		return "", err
	case to.InstanceID != seen.model.InstanceID && !sharesHistory:
		return fmt.Sprintf("This T3 Code cannot move a started thread from the provider %q to %q. Start a new thread for it.", seen.model.InstanceID, to.InstanceID), nil
	case old.OneModel || next.OneModel:
		return fmt.Sprintf("The provider %q cannot change the model of a started thread. Start a new thread for it.", to.InstanceID), nil
	default:
		return "", nil
	}
}

// Apply makes each change. The model goes first, since that is the one which T3 may refuse.
func (s *Session) Apply(ctx context.Context, step Step, seen View, changes protocol.Settings) (err error) {
	if changes.ModelSelection != nil {
		_, err = s.dispatch(ctx, step.then("model"), s.dialect.setModel(seen.model, *changes.ModelSelection))
	}
	if changes.InteractionMode != "" && err == nil {
		_, err = s.dispatch(ctx, step.then("interaction"), s.dialect.setInteraction(changes.InteractionMode))
	}
	if changes.RuntimeMode != "" && err == nil {
		_, err = s.dispatch(ctx, step.then("mode"), s.dialect.setMode(changes.RuntimeMode))
	}
	return err
}
