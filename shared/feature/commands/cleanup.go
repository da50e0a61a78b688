package commands

import (
	"context"
	"errors"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

func doubtDelivery(ctx context.Context, tx *table.Tx, key table.Key, now wire.Time) error {
	delivery, found, err := table.Find[command.Delivery](ctx, tx, key)
	delivery.Restored = true
	delivery.CheckAt = now
	if found {
		tx.Put(delivery)
	}
	return err
}

// giveUpUnrepeatable ends what cannot be asked again: a turn's end is reported once, and T3 knows no repeat of terminal input.
func (f *Feature) giveUpUnrepeatable(ctx context.Context, tx *table.Tx, key table.Key, now wire.Time) error {
	row, found, err := table.Find[struct{ CommandID string }](ctx, tx, key)
	if !found {
		return err
	}
	c, err := table.Read[command.Command](ctx, tx, command.Key(row.CommandID))
	if err != nil || (c.Status == command.Queued && c.Intent.Method() != protocol.MethodTerminal) {
		return err
	}
	return f.end(ctx, tx, &c, command.Unknown, command.Because(command.CodeRestored), gateway(c), now)
}

// forgetCredential ends what a revoked device or token has left waiting.
func (f *Feature) forgetCredential(ctx context.Context, cleanup work.Cleanup) error {
	err := table.Each(ctx, f.Table, command.Holds(cleanup.UserID), func(hold command.Hold) error {
		if hold.SubmitterID != cleanup.TargetID {
			return nil
		}
		return f.killHold(ctx, hold.CommandID, command.CodeRevoked)
	})
	return errors.Join(err, f.tendAccount(ctx, cleanup.UserID))
}

// forgetEnvironment rejects the holds of an archived environment.
func (f *Feature) forgetEnvironment(ctx context.Context, cleanup work.Cleanup) error {
	return table.Each(ctx, f.Table, command.Holds(cleanup.UserID), func(hold command.Hold) error {
		held, _, err := command.Records.Find(ctx, f.Table, hold.CommandID)
		if held.EnvironmentID != cleanup.TargetID {
			return err
		}
		return f.killHold(ctx, held.ID, command.CodeEnvironmentArchived)
	})
}

// forgetConnector settles what a departed connector has left open.
func (f *Feature) forgetConnector(ctx context.Context, cleanup work.Cleanup) error {
	return errors.Join(
		f.tendAll(ctx, command.Outbox(cleanup.TargetID)),
		table.Each(ctx, f.Table, command.RunningIn(cleanup.TargetID), func(r command.Running) error { return f.checkRunning(ctx, r.Key()) }))
}
