package app

import (
	"context"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/protocol"
)

// onHostOf returns an environment as it is for one thread or, before that is made, for its agent.
// Where the host cannot be told it is the whole. A machine with one host costs no read.
func (a *App) onHostOf(ctx context.Context, env environment.Environment, threadID, instanceID string) (environment.Environment, error) {
	if !env.Uses(protocol.HostLocal) || !env.Uses(protocol.HostT3) {
		return env, nil
	}
	shown, err := a.findThread(ctx, env, protocol.Key(threadID))
	if err != nil {
		return env, err
	}
	if shown != nil {
		return env.On(protocol.HostName(shown.Host)), nil
	}
	known, err := storedCatalogue(ctx, a.Table, env)
	return env.On(known.Harnesses().HostOf(instanceID)), err
}

func (a *App) onHostOfCommand(ctx context.Context, env environment.Environment, c command.Command) (environment.Environment, error) {
	return a.onHostOf(ctx, env, string(c.ThreadID), c.NewThread.ModelSelection.InstanceID)
}
