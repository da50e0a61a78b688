package history

import (
	"context"
	"time"

	"agentcontroller/shared/feature/commands"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	day = 24 * time.Hour
	// One commit looks at so many rows. A command is up to four writes.
	commandsPerStep = 20
	entriesPerStep  = 80
)

// sweep passes once a day through an account's commands, and then its audit log, oldest first.
type sweep struct {
	UserID string `json:"userId"`
	InLog  bool   `json:"inLog,omitempty"`
	After  string `json:"after,omitempty"`
	// Blobs are those of the commands that the last step has deleted.
	Blobs []string  `json:"blobs,omitempty"`
	DueAt wire.Time `json:"dueAt"`
}

func (s sweep) Key() table.Key { return table.Key{Partition: "history#" + s.UserID, Sort: "self"} }

func (s sweep) Due() table.Due { return table.Due{Queue: work.RetentionQueue, At: s.DueAt.Time} }

// keepSweeping gives an account its sweep once its history grows. Every command writes an audit row.
func (f *Feature) keepSweeping(ctx context.Context, tx *table.Tx, now wire.Time) error {
	if f.Settings.HistoryRetentionDays == 0 {
		return nil
	}
	for _, entry := range table.Changes[audit.Row](tx) {
		first := sweep{UserID: entry.After.UserID, DueAt: now}
		_, found, err := table.Find[sweep](ctx, tx, first.Key())
		if err != nil {
			return err
		}
		if !found {
			f.PutWork(tx, first)
		}
	}
	return nil
}

// advance takes a sweep one step further.
func (f *Feature) advance(ctx context.Context, due sweep) error {
	for _, key := range due.Blobs {
		if err := f.Blobs.Delete(ctx, key); err != nil {
			return err
		}
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		s, found, err := table.Find[sweep](ctx, tx, due.Key())
		if err != nil {
			return err
		}
		if !found || s.InLog != due.InLog || s.After != due.After || !s.DueAt.Equal(due.DueAt.Time) {
			return nil // a repeat of this message was quicker
		}
		if f.Settings.HistoryRetentionDays == 0 {
			tx.Delete(ctx, s.Key())
			return nil
		}
		s.Blobs = nil
		cutoff := now.Plus(-time.Duration(f.Settings.HistoryRetentionDays) * day)
		if s.InLog {
			err = f.sweepLog(ctx, tx, &s, cutoff, now)
		} else {
			err = f.sweepCommands(ctx, tx, &s, cutoff)
		}
		f.PutWork(tx, s)
		return err
	})
}

// oldRows reads the next rows of a list that were made before the cutoff, and moves the sweep past them.
func oldRows(ctx context.Context, tx *table.Tx, s *sweep, list string, limit int, cutoff wire.Time) (old []table.Item, more bool, err error) {
	page, err := tx.Query(ctx, table.Query{Partition: list, After: s.After, Limit: limit})
	if err != nil {
		return nil, false, err
	}
	end := ident.Ordered(cutoff.Time)
	for _, item := range page.Items {
		if item.Key.Sort >= end {
			return old, false, nil
		}
		old = append(old, item)
	}
	s.After = page.Next
	return old, page.Next != "", nil
}

func (f *Feature) sweepCommands(ctx context.Context, tx *table.Tx, s *sweep, cutoff wire.Time) error {
	old, more, err := oldRows(ctx, tx, s, command.Records.ListName(s.UserID), commandsPerStep, cutoff)
	if err != nil {
		return err
	}
	for _, item := range old {
		entry, err := table.Decode[owned.Entry](item)
		if err != nil {
			return err
		}
		c, _, err := command.Records.Find(ctx, tx, entry.ID)
		if err != nil {
			return err
		}
		if c.Status.Final() && c.UpdatedAt.Before(cutoff.Time) {
			s.Blobs = append(s.Blobs, commands.Forget(ctx, tx, c)...)
			f.health.CountAgain(ctx, tx, s.UserID)
		}
	}
	if !more {
		s.InLog = true
		s.After = ""
	}
	return nil
}

func (f *Feature) sweepLog(ctx context.Context, tx *table.Tx, s *sweep, cutoff, now wire.Time) error {
	old, more, err := oldRows(ctx, tx, s, audit.Partition(s.UserID), entriesPerStep, cutoff)
	if err != nil {
		return err
	}
	for _, item := range old {
		row, err := table.Decode[audit.Row](item)
		if err != nil {
			return err
		}
		if !f.privacy.Needs(row) {
			tx.Delete(ctx, item.Key)
			f.health.CountAgain(ctx, tx, s.UserID)
		}
	}
	if !more {
		*s = sweep{UserID: s.UserID, DueAt: now.Plus(day)}
	}
	return nil
}
