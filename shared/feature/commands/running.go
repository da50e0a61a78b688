package commands

import (
	"context"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// putRunning stores a dispatched prompt's row, and after the commit posts any withdrawal.
func (f *Feature) putRunning(tx *table.Tx, c command.Command, running command.Running, now wire.Time) {
	if c.Withdrawing() {
		running = running.Withdraw(now)
		tx.After(func(ctx context.Context) { f.Warn(ctx, "post a withdrawal", f.checkRunning(ctx, running.Key())) })
	}
	tx.Put(running)
}

// checkRunning ends a dispatched prompt as unknown once its connector can no
// longer report. Until then it repeats a withdrawal that has had no answer.
func (f *Feature) checkRunning(ctx context.Context, key table.Key) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		running, found, err := table.Find[command.Running](ctx, tx, key)
		if !found {
			return err
		}
		env, err := table.Read[environment.Environment](ctx, tx, environment.Key(running.EnvironmentID))
		if err != nil {
			return err
		}
		c, err := table.Read[command.Command](ctx, tx, command.Key(running.CommandID))
		if err != nil || c.Status != command.Dispatched {
			return err
		}
		running.Withdrawing = c.Withdrawing()
		switch {
		case !env.Remembers(running.JournalID, now):
			return f.end(ctx, tx, &c, command.Unknown, command.Because(command.CodeConnectorGone), gateway(c), now)
		case running.Withdrawing && env.Online(now):
			// It needs no payload: this journal has the prompt, so to any connector this is a repeat.
			request := protocol.Request{RequestID: c.ID, Method: protocol.MethodPrompt, ThreadID: string(c.ThreadID), Withdrawn: command.CodeWithdrawn}
			f.PutWork(tx, running.Post(now))
			tx.After(func(ctx context.Context) {
				f.machines.PostToLink(ctx, env, protocol.NewFrame(protocol.TypeRequest, request))
			})
		default:
			running.CheckAt = env.GivenUpAt()
			tx.Put(running)
		}
		return nil
	})
}

// FlushWithdrawals posts again the unanswered withdrawals of an environment's dispatched prompts.
func (f *Feature) FlushWithdrawals(ctx context.Context, environmentID string) error {
	return table.Each(ctx, f.Table, command.RunningIn(environmentID), func(running command.Running) error {
		if !running.Withdrawing {
			return nil
		}
		return f.checkRunning(ctx, running.Key())
	})
}
