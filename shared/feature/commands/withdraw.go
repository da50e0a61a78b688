package commands

import (
	"context"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Cancel withdraws a command that no connector can have seen. A repeat changes nothing.
func (f *Feature) Cancel(ctx context.Context, by audit.Actor, id string) (Submitted, error) {
	c, err := f.Fresh(ctx, by.UserID, id)
	if err != nil {
		return Submitted{}, err
	}
	duplicate := false
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		if c, err = command.Records.Owned(ctx, tx, by.UserID, id); err != nil {
			return err
		}
		unsent, err := isUnsent(ctx, tx, c)
		duplicate = c.Status == command.Cancelled
		switch {
		case err != nil || duplicate:
			return err
		case unsent:
			return f.end(ctx, tx, &c, command.Cancelled, command.Because(command.CodeCancelled), by, now)
		case c.Status.Final():
			return c.Conflict("not_cancellable", "This command has already ended: it is "+string(c.Status)+".")
		default:
			return c.Conflict("not_cancellable", "The machine may already have this command. Stop or interrupt its thread instead.")
		}
	})
	out := f.show(ctx, c)
	out.Duplicate = duplicate
	return out, err
}

// isUnsent reports whether the gateway alone may still end the command.
func isUnsent(ctx context.Context, tx *table.Tx, c command.Command) (bool, error) {
	if c.Status != command.Queued {
		return c.Status == command.Held, nil
	}
	delivery, err := readDelivery(ctx, tx, c)
	return err == nil && !delivery.Posted() && !delivery.Restored, err
}

// Withdraw is Cancel that also asks the connector not to start a command which it may have. Only its answer ends that one.
func (f *Feature) Withdraw(ctx context.Context, by audit.Actor, id string) (Submitted, error) {
	c, err := f.Fresh(ctx, by.UserID, id)
	if err != nil {
		return Submitted{}, err
	}
	duplicate := false
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		c, err = command.Records.Owned(ctx, tx, by.UserID, id)
		duplicate = !c.WithdrawRequestedAt.IsZero()
		if err != nil || duplicate || c.Status.Final() {
			return err
		}
		c.WithdrawRequestedAt = now
		c.UpdatedAt = now
		if unsent, err := isUnsent(ctx, tx, c); err != nil {
			return err
		} else if unsent {
			return f.end(ctx, tx, &c, command.Cancelled, command.Because(command.CodeCancelled), by, now)
		}
		tx.Put(c, audit.New(by, "command.withdraw_requested", c.ID, nil, now))
		if c.Status == command.Queued {
			tx.After(func(ctx context.Context) { f.Warn(ctx, "post a withdrawal", f.tend(ctx, c.Delivery().Key(), false)) })
			return nil
		}
		running, found, err := table.Find[command.Running](ctx, tx, c.Running().Key())
		if err == nil && !found {
			return table.ErrConflict // it ended between the two reads
		}
		f.putRunning(tx, c, running, now)
		return err
	})
	out := f.show(ctx, c)
	out.Duplicate = duplicate
	out.Accepted = c.Withdrawing()
	return out, err
}
