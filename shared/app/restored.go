package app

import (
	"context"
	"math"
	"strings"
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// pastEveryCheck is later than any work row of a command or a job is due.
const pastEveryCheck = 365 * 24 * time.Hour

// lastRestore is when the table was last brought back from a backup.
type lastRestore struct {
	At wire.Time `json:"at"`
}

func (lastRestore) Key() table.Key { return table.Key{Partition: "restore", Sort: "self"} }

// deriveID is for a command that the gateway sends by itself. After a restore the same cause
// gives the same id, so the laptop knows a repeat.
func (a *App) deriveID(ctx context.Context, s *submission, causedAt wire.Time, cause string) error {
	restore, _, err := table.Find[lastRestore](ctx, a.Table, lastRestore{}.Key())
	s.ID = ident.From(commands.prefix, cause)
	s.derived = true
	s.Restored = causedAt.Before(restore.At.Time)
	return err
}

// DoubtUnfinished follows a restore. What had not ended at the backup may have run since, so the gateway must never say that it did not.
// It can be cut off anywhere, and run again.
func (a *App) DoubtUnfinished(ctx context.Context) error {
	rows := map[string][]table.Key{"restore": {lastRestore{}.Key()}}
	err := a.eachDue(ctx, a.Clock.Now().Add(pastEveryCheck), math.MaxInt, func(item table.Item) error {
		rowType, _, _ := strings.Cut(item.Key.Partition, "#")
		rows[rowType] = append(rows[rowType], item.Key)
		return nil
	})
	if err != nil {
		return err
	}
	// All deliveries are marked before any ends, which moves its lane up.
	for _, step := range []struct {
		rowType string
		change  func(context.Context, *table.Tx, table.Key, wire.Time) error
	}{
		{"restore", noteRestore},
		{"outbox", doubtDelivery},
		{"outbox", a.giveUpUnrepeatable},
		{"running", a.giveUpUnrepeatable},
		{"parts", doubtProcess},
		{"toolcall", doubtCall},
	} {
		for _, key := range rows[step.rowType] {
			if err := a.update(ctx, func(tx *table.Tx, now wire.Time) error { return step.change(ctx, tx, key, now) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func noteRestore(ctx context.Context, tx *table.Tx, key table.Key, now wire.Time) error {
	_, _, err := table.Find[lastRestore](ctx, tx, key)
	tx.Put(lastRestore{At: now})
	return err
}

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

// doubtCall marks a queued tool call as begun, so that it ends as one that was cut off.
func doubtCall(ctx context.Context, tx *table.Tx, key table.Key, _ wire.Time) error {
	call, _, err := table.Find[tool.Call](ctx, tx, key)
	if call.Status == tool.Queued {
		call.Status = tool.Running
		tx.Put(call)
	}
	return err
}
