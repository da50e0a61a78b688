package t3

import (
	"context"
	"fmt"

	"agentcontroller/connector/host/t3/dialect"

	"agentcontroller/shared/protocol"
)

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
func (s *Session) ModelLock(ctx context.Context, seen dialect.View, to *protocol.ModelSelection) (reason string, _ error) {
	if to == nil || !seen.BoundToProvider || (to.InstanceID == seen.Model.InstanceID && to.Model == seen.Model.Model) {
		return "", nil
	}
	var config struct {
		Providers []switching `json:"providers"`
	}
	raw, err := s.socket.Call(ctx, "server.getConfig", fields{})
	if err == nil {
		err = dialect.Decode(raw, &config)
	}
	byID := map[string]switching{}
	for _, provider := range config.Providers {
		byID[provider.InstanceID] = provider
	}
	old := byID[seen.Model.InstanceID]
	next := byID[to.InstanceID]
	sharesHistory := old.Driver == next.Driver && old.Continuation.Group != "" && old.Continuation == next.Continuation
	switch {
	case err != nil:
		return "", err
	case to.InstanceID != seen.Model.InstanceID && !sharesHistory:
		return fmt.Sprintf(
			"This T3 Code cannot move a started thread from the provider %q to %q. Start a new thread for it.",
			seen.Model.InstanceID,
			to.InstanceID,
		), nil
	case old.OneModel || next.OneModel:
		return fmt.Sprintf("The provider %q cannot change the model of a started thread. Start a new thread for it.", to.InstanceID), nil
	default:
		return "", nil
	}
}

// Apply makes each change. The model goes first, since that is the one which T3 may refuse.
func (s *Session) Apply(ctx context.Context, step Step, seen dialect.View, changes protocol.Settings) (err error) {
	if changes.ModelSelection != nil {
		_, err = s.dispatch(ctx, step.then("model"), s.dialect.SetModel(seen.Model, *changes.ModelSelection))
	}
	if changes.InteractionMode != "" && err == nil {
		_, err = s.dispatch(ctx, step.then("interaction"), s.dialect.SetInteraction(changes.InteractionMode))
	}
	if changes.RuntimeMode != "" && err == nil {
		_, err = s.dispatch(ctx, step.then("mode"), s.dialect.SetMode(changes.RuntimeMode))
	}
	return err
}
