package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/part"
	"agentcontroller/shared/model/rollout"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// maxTickPages bounds one shard's share of a tick. The next tick takes the rest.
const maxTickPages = 5

type workRow interface {
	table.Record
	table.Work
}

// schedule is the fast path to a work row. When it fails, or the row is due
// beyond the queue's longest delay, tick finds the row.
func (a *App) schedule(ctx context.Context, row workRow) {
	due := row.Due()
	if delay := max(a.Clock.Until(due.At), 0); due.Queue != "" && delay <= queue.MaxDelay {
		a.warn(ctx, "queue a check", a.sendWork(ctx, due.Queue, row.Key(), delay))
	}
}

// putWork stores a row, and schedules it after the commit.
func (a *App) putWork(tx *table.Tx, row workRow) {
	tx.Put(row)
	tx.After(func(ctx context.Context) { a.schedule(ctx, row) })
}

func (a *App) sendWork(ctx context.Context, queueName string, key table.Key, delay time.Duration) error {
	body, err := json.Marshal(key)
	if err != nil {
		return err
	}
	own := map[string]queue.Queue{work.PushQueue: a.Push, work.TranscribeQueue: a.Transcription, work.RetentionQueue: a.Retention, work.ToolQueue: a.Tools}[queueName]
	return cmp.Or(own, a.Work).Send(ctx, string(body), delay)
}

// Tick queues every work row that is overdue.
func (a *App) Tick(ctx context.Context) error {
	err := a.eachDue(ctx, a.Clock.Now(), maxTickPages, func(item table.Item) error { return a.sendWork(ctx, item.Due.Queue, item.Key, 0) })
	a.noteTick(ctx, err)
	return err
}

// RefillQueues gives queues that start empty the work that is soon due. The first tick adds what is overdue.
func (a *App) RefillQueues(ctx context.Context) error {
	now := a.Clock.Now()
	return a.eachDue(ctx, now.Add(queue.MaxDelay), maxTickPages, func(item table.Item) error {
		if !item.Due.At.After(now) {
			return nil
		}
		return a.sendWork(ctx, item.Due.Queue, item.Key, item.Due.At.Sub(now))
	})
}

func (a *App) eachDue(ctx context.Context, by time.Time, pagesPerShard int, handle func(table.Item) error) (err error) {
	for shard := range table.DueShards {
		err = errors.Join(err, a.eachDueIn(ctx, shard, by, pagesPerShard, handle))
	}
	return err
}

func (a *App) eachDueIn(ctx context.Context, shard int, by time.Time, pages int, handle func(table.Item) error) error {
	cursor := ""
	for range pages {
		page, err := a.Table.Overdue(ctx, shard, by, cursor)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if err := handle(item); err != nil {
				return err
			}
		}
		cursor = page.Next
		if cursor == "" {
			break
		}
	}
	return nil
}

// DoWork handles one message of any queue. It does nothing when the row
// is gone or no longer due, so repeats are harmless.
func (a *App) DoWork(ctx context.Context, body string) error {
	var key table.Key
	if err := json.Unmarshal([]byte(body), &key); err != nil {
		return fmt.Errorf("read work message: %w", err)
	}
	item, err := a.Table.Get(ctx, key)
	if errors.Is(err, table.ErrNotFound) {
		return nil
	}
	if err != nil || item.Due.Queue == "" || item.Due.At.After(a.Clock.Now()) {
		return err
	}
	if ident.Valid(environments.prefix, key.Partition) {
		return a.checkLease(ctx, key)
	}
	switch rowType, _, _ := strings.Cut(key.Partition, "#"); rowType {
	case "outbox":
		return a.tend(ctx, key, false)
	case "running":
		return a.checkRunning(ctx, key)
	case "holds":
		return withRow(item, func(hold command.Hold) error { return a.killHold(ctx, hold.CommandID, command.CodeHoldExpired) })
	case "disposal":
		return withRow(item, func(job environment.Disposal) error { return a.dispose(ctx, job) })
	case "erasure":
		return withRow(item, func(job erasure) error { return a.erase(ctx, job) })
	case "cleanup":
		return withRow(item, func(job work.Cleanup) error { return a.cleanUp(ctx, job) })
	case "run":
		return withRow(item, func(run control.Run) error { return a.resumeRun(ctx, run) })
	case "schedules":
		return withRow(item, func(s schedule.Schedule) error { return a.tendSchedule(ctx, s) })
	case "unassign":
		return withRow(item, func(job control.Unassignment) error { return a.unassign(ctx, job) })
	case "presence":
		return a.checkPresence(ctx, key)
	case "trim":
		return withRow(item, func(job notification.Trim) error { return a.trimNotifications(ctx, job) })
	case "deliveries":
		return a.deliver(ctx, key)
	case "transcription":
		return withRow(item, func(job media.Job) error { return a.runJob(ctx, job) })
	case "sweeps":
		return withRow(item, func(job media.Sweep) error { return a.sweep(ctx, job, new(Purged)) })
	case "rollout":
		return withRow(item, func(r rollout.Rollout) error { return a.reconcileRollout(ctx, r.ID, pagesPerMessage) })
	case "assignments":
		return a.checkAssignment(ctx, key)
	case "census":
		return withRow(item, func(c census) error { return a.continueCensus(ctx, c.UserID) })
	case "ledger":
		return withRow(item, func(l ledger) error { _, _, err := a.countCommands(ctx, l.UserID); return err })

	case "fwupload":
		return a.sweepImage(ctx, key)
	case "fwnews":
		return withRow(item, func(job firmware.Announcement) error { return a.announceRelease(ctx, job) })
	case "cards":
		return withRow(item, func(card tool.Card) error { return a.tendCard(ctx, card) })
	case "parts":
		return withRow(item, func(p part.Part) error { return a.tendPart(ctx, p) })
	case "toolcall":
		return withRow(item, func(call tool.Call) error { return a.tendCall(ctx, call) })
	case "revocation":
		return withRow(item, func(job tool.Revocation) error { return a.revokeTokens(ctx, job) })
	default:
		return fmt.Errorf("no worker knows %v", key)
	}
}

func withRow[T any](item table.Item, handle func(T) error) error {
	row, err := table.Decode[T](item)
	if err != nil {
		return err
	}
	return handle(row)
}

// each calls handle for every record in a range, until one fails.
func each[T any](ctx context.Context, a *App, query table.Query, handle func(T) error) error {
	for row, err := range table.Range[T](ctx, a.Table, query) {
		if err == nil {
			err = handle(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cleanUpAfter commits a cleanup with its cause, and makes the first attempt at once.
func (a *App) cleanUpAfter(tx *table.Tx, job work.Cleanup) {
	tx.Put(job)
	tx.After(func(ctx context.Context) { a.warn(ctx, "clean up", a.cleanUp(ctx, job)) })
}

func (a *App) cleanUp(ctx context.Context, job work.Cleanup) (err error) {
	switch job.Kind {
	case work.AfterConnector:
		err = a.cleanUpConnector(ctx, job)
	case work.AfterAbsence:
		err = a.catchUpSchedules(ctx, job)
	case work.AfterThread:
		err = a.expireOutdatedCards(ctx, job.UserID, job.TargetID)
	default:
		err = each(ctx, a, command.Holds(job.UserID), func(hold command.Hold) error {
			if hold.SubmitterID != job.TargetID {
				return nil
			}
			return a.killHold(ctx, hold.CommandID, command.CodeRevoked)
		})
		err = errors.Join(err, a.tendAccount(ctx, job.UserID), a.closeFeeds(ctx, job.UserID, job.TargetID))
	}
	if err != nil {
		return err
	}
	return a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, job.Key())
		return nil
	})
}

func (a *App) cleanUpConnector(ctx context.Context, job work.Cleanup) error {
	scope := thread.Scope{UserID: job.UserID, EnvironmentID: job.TargetID}
	return errors.Join(
		// Cards go first, or an answer that fails would bring its card back.
		each(ctx, a, scope.Range(protocol.KindBlocker), func(row thread.Row) error { return a.closeOrphan(ctx, row) }),
		a.tendAll(ctx, command.Outbox(job.TargetID)),
		a.tendProcesses(ctx, job.TargetID),
		each(ctx, a, command.RunningIn(job.TargetID), func(r command.Running) error { return a.checkRunning(ctx, r.Key()) }))
}

// closeOrphan closes a card that no connector is left to answer.
func (a *App) closeOrphan(ctx context.Context, row thread.Row) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := table.Read[environment.Environment](ctx, tx, environment.Key(row.EnvironmentID))
		if err != nil || env.Link.Generation != 0 {
			return err // the present link reconciles it
		}
		tx.Guard(env.Key())
		next := thread.Version{Generation: row.Version.Generation, Sequence: row.Version.Sequence + 1}
		tombstone := protocol.Record{Kind: row.Record.Kind, Key: row.Record.Key}
		return a.replaceRow(ctx, tx, thread.Row{Scope: row.Scope, Record: tombstone, Version: next}, now)
	})
}
