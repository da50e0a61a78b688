package health

import (
	"context"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// ledgerPage is how many rows of the audit log one read, or one message, takes in.
const ledgerPage = 1000

// ledger counts commands from the audit log, each row once, when someone asks. So a command writes nothing for it.
type ledger struct {
	UserID   string                  `json:"userId"`
	Commands insight.CommandCounters `json:"commands"`
	// Through is the last row that is counted.
	Through string `json:"through"`
	// DueAt is set while more than a page is left.
	DueAt wire.Time `json:"dueAt"`
}

func (l ledger) Key() table.Key { return table.Key{Partition: "ledger#" + l.UserID, Sort: "self"} }

func (l ledger) Due() table.Due { return core.DueIfSet(l.DueAt) }

// loggedMove is an audit row, as far as a command's is counted.
type loggedMove struct {
	audit.Row
	Metadata struct {
		IntentType string         `json:"intentType"`
		From       command.Status `json:"previousStatus"`
		Timing     command.Timing `json:"timing"`
	} `json:"metadata"`
}

// countCommands takes in the next page of the log, and leaves any more to the work queue.
func (f *Feature) countCommands(ctx context.Context, userID string) (counters insight.CommandCounters, complete bool, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		l, _, err := table.Find[ledger](ctx, tx, ledger{UserID: userID}.Key())
		if err != nil {
			return err
		}
		rows, next, err := table.ReadPage[loggedMove](ctx, f.Table, table.Query{Partition: audit.Partition(userID), After: l.Through, Limit: ledgerPage})
		if err != nil {
			return err
		}

		// A commit that is still in flight may yet put a row among the newest, so those are counted but not stored.
		settled := ident.Ordered(now.Add(-tallyLag))
		lasting := 0
		for ; lasting < len(rows) && rows[lasting].Order < settled; lasting++ {
			l.Through = rows[lasting].Order
			l.count(rows[lasting])
		}
		complete = next == ""
		if behind := !complete && lasting == len(rows); behind || lasting >= tallyEvery || !l.DueAt.IsZero() {
			l.UserID = userID
			l.DueAt = wire.Time{}
			if behind {
				l.DueAt = now
			}
			f.PutWork(tx, l) // encodes it now, before the rest is added
		}
		for _, row := range rows[lasting:] {
			l.count(row)
		}
		counters = l.Commands
		return nil
	})
	return counters, complete, err
}

// count leaves out a row that is about something else.
func (l *ledger) count(row loggedMove) {
	name, isCommand := strings.CutPrefix(row.Action, "command.")
	if !isCommand || row.Metadata.IntentType == "" {
		return
	}
	l.Commands.Add(insight.Move{
		From: row.Metadata.From, To: command.Status(name), At: row.CreatedAt, Timing: row.Metadata.Timing,
		Anonymous: row.Actor.ID == "" && row.Type != audit.System,
	})
}

// CountAgain drops the counts of an account's history, some of which is being deleted. The next read counts what is left.
func (f *Feature) CountAgain(ctx context.Context, tx *table.Tx, userID string) {
	tx.Delete(ctx, ledger{UserID: userID}.Key())
	tx.Delete(ctx, tally{UserID: userID, List: command.Records.ListName(userID)}.Key())
	tx.Delete(ctx, tally{UserID: userID, List: audit.Partition(userID)}.Key())
}
