package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxTickPages bounds one shard's share of a tick. The next tick takes the rest.
const maxTickPages = 5

// Queues carry the messages that point at work rows. They are apart, so that none delays another.
type Queues struct {
	Work, Push, Transcription, Retention, Tools queue.Queue
}

// Named returns the queue that a work row names.
func (q Queues) Named(name string) queue.Queue {
	switch name {
	case work.PushQueue:
		return q.Push
	case work.TranscribeQueue:
		return q.Transcription
	case work.RetentionQueue:
		return q.Retention
	case work.ToolQueue:
		return q.Tools
	default:
		return q.Work
	}
}

// workRow is a record that a worker must look at by a certain time.
type workRow interface {
	table.Record
	table.Work
}

// QueueWork is the fast path to a work row. When it fails, or the row is due
// beyond the queue's longest delay, tick finds the row.
func (c *Core) QueueWork(ctx context.Context, row workRow) {
	due := row.Due()
	if delay := max(c.Clock.Until(due.At), 0); due.Queue != "" && delay <= queue.MaxDelay {
		c.Warn(ctx, "queue a check", c.sendWork(ctx, due.Queue, row.Key(), delay))
	}
}

// PutWork stores a row, and schedules it after the commit.
func (c *Core) PutWork(tx *table.Tx, row workRow) {
	tx.Put(row)
	tx.After(func(ctx context.Context) { c.QueueWork(ctx, row) })
}

func (c *Core) sendWork(ctx context.Context, queueName string, key table.Key, delay time.Duration) error {
	body, err := json.Marshal(key)
	if err != nil {
		return err
	}
	return c.Queues.Named(queueName).Send(ctx, string(body), delay)
}

// QueueOverdue queues every work row that is overdue.
func (c *Core) QueueOverdue(ctx context.Context) error {
	return c.eachDue(ctx, c.Clock.Now(), maxTickPages, func(item table.Item) error { return c.sendWork(ctx, item.Due.Queue, item.Key, 0) })
}

// RefillQueues gives queues that start empty the work that is soon due. The first tick adds what is overdue.
func (c *Core) RefillQueues(ctx context.Context) error {
	now := c.Clock.Now()
	return c.eachDue(ctx, now.Add(queue.MaxDelay), maxTickPages, func(item table.Item) error {
		if !item.Due.At.After(now) {
			return nil
		}
		return c.sendWork(ctx, item.Due.Queue, item.Key, item.Due.At.Sub(now))
	})
}

func (c *Core) eachDue(ctx context.Context, by time.Time, pagesPerShard int, handle func(table.Item) error) (err error) {
	for shard := range table.DueShards {
		err = errors.Join(err, c.eachDueIn(ctx, shard, by, pagesPerShard, handle))
	}
	return err
}

func (c *Core) eachDueIn(ctx context.Context, shard int, by time.Time, pages int, handle func(table.Item) error) error {
	cursor := ""
	for range pages {
		page, err := c.Table.Overdue(ctx, shard, by, cursor)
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
func (c *Core) DoWork(ctx context.Context, body string) error {
	var key table.Key
	if err := json.Unmarshal([]byte(body), &key); err != nil {
		return fmt.Errorf("read work message: %w", err)
	}
	item, err := c.Table.Get(ctx, key)
	if errors.Is(err, table.ErrNotFound) {
		return nil
	}
	if err != nil || item.Due.Queue == "" || item.Due.At.After(c.Clock.Now()) {
		return err
	}
	worker, known := c.workers()[rowType(key)]
	if !known {
		return fmt.Errorf("no worker knows %v", key)
	}
	return worker.Do(ctx, item)
}

// DueIfSet marks a row for the work function, unless the time is zero.
func DueIfSet(at wire.Time) table.Due {
	if at.IsZero() {
		return table.Due{}
	}
	return work.At(at)
}
