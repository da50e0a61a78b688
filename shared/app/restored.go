package app

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/command"
	"agentcontroller/shared/part"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// pastEveryCheck is later than any work row of a command or a job is due.
const pastEveryCheck = 365 * 24 * time.Hour

// DoubtUnfinished follows a restore. What had not ended at the backup may have run since, so the gateway must never say that it did not.
func (a *App) DoubtUnfinished(ctx context.Context) error {
	rows := map[string][]table.Key{}
	err := a.eachDue(ctx, a.Clock.Now().Add(pastEveryCheck), math.MaxInt, func(item table.Item) error {
		rowType, _, _ := strings.Cut(item.Key.Partition, "#")
		rows[rowType] = append(rows[rowType], item.Key)
		return nil
	})
	change := func(keys []table.Key, doubt func(context.Context, *table.Tx, table.Key, wire.Time) error) {
		for _, key := range keys {
			err = cmp.Or(err, a.update(ctx, func(tx *table.Tx, now wire.Time) error { return doubt(ctx, tx, key, now) }))
		}
	}
	// All are marked before any ends, which moves its lane up.
	change(rows["outbox"], doubtDelivery)
	change(slices.Concat(rows["outbox"], rows["running"]), a.giveUpUnrepeatable)
	change(rows["parts"], doubtProcess)
	return err
}

func doubtDelivery(ctx context.Context, tx *table.Tx, key table.Key, now wire.Time) error {
	delivery, found, err := table.Find[command.Delivery](ctx, tx, key)
	if delivery.Restored, delivery.CheckAt = true, now; found {
		tx.Put(delivery)
	}
	return err
}

// giveUpUnrepeatable ends what cannot be asked again: a turn's end is reported once, and T3 knows no repeat of terminal input.
func (a *App) giveUpUnrepeatable(ctx context.Context, tx *table.Tx, key table.Key, now wire.Time) error {
	row, found, err := table.Find[struct{ CommandID string }](ctx, tx, key)
	if !found {
		return err
	}
	c, err := table.Read[command.Command](ctx, tx, command.Key(row.CommandID))
	if err != nil || (c.Status == command.Queued && c.Intent.Method() != protocol.MethodTerminal) {
		return err
	}
	return a.end(ctx, tx, &c, command.Unknown, command.Because(command.CodeRestored), gateway(c), now)
}

// doubtProcess leaves the word on a job to the connector that could have started it.
func doubtProcess(ctx context.Context, tx *table.Tx, key table.Key, _ wire.Time) error {
	p, _, err := table.Find[part.Part](ctx, tx, key)
	if p.Job == nil || !p.Job.WithLaptop() || p.Job.PostedTo != "" {
		return err
	}
	env, _, err := environments.find(ctx, tx, p.EnvironmentID)
	p.Job.PostedTo = env.Link.Hello.JournalID
	tx.Put(p)
	return err
}
