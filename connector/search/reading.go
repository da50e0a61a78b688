package search

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/hosts"
	"agentcontroller/shared/protocol"
)

const (
	pageWithin = time.Minute
	// batchBytes is about how much text is stored in one transaction.
	batchBytes = 512 << 10
)

// versionOf is empty for a running thread, whose reply grows with no change to its record.
func versionOf(thread protocol.Thread) string {
	turn := cmp.Or(thread.LatestTurn, &protocol.Turn{})
	if turn.State == protocol.TurnRunning {
		return ""
	}
	return protocol.Key(thread.UpdatedAt, turn.TurnID, turn.State, cmp.Or(thread.LatestReply, &protocol.Reply{}).Text)
}

// read walks back from a thread's newest message, as far as the one that was settled at the last reading.
func (s store) read(ctx context.Context, thread hosts.Placed) error {
	r, err := s.begin(ctx, thread.ID, thread.Host.Name())
	if err != nil {
		return err
	}
	known := r.settled
	r.settled = ""
	var batch []protocol.Entry
	size := 0
	whole := true
	for message, err := range messagesOf(ctx, thread) {
		if err != nil {
			return err
		}
		if message.Streaming {
			r.settled = ""
		} else if r.settled == "" {
			r.settled = message.ID
		}
		batch = append(batch, message)
		if message.ID == known {
			whole = false
			break
		}
		if size += len(message.Text) + len(message.ID); size > batchBytes {
			if err := s.add(ctx, r, batch); err != nil {
				return err
			}
			batch = nil
			size = 0
		}
	}
	return s.finish(ctx, r, batch, versionOf(thread.Thread), whole)
}

// messagesOf yields a thread's prompts and replies as people see them, newest first, each with its parts joined.
func messagesOf(ctx context.Context, thread hosts.Placed) iter.Seq2[protocol.Entry, error] {
	return func(yield func(protocol.Entry, error) bool) {
		var laterParts string
		for cursor, more := "", true; more; more = cursor != "" {
			waiting, cancel := context.WithTimeout(ctx, pageWithin)
			page, err := thread.Host.Messages(waiting, thread.ID, cursor)
			cancel()
			if err == nil {
				err = ctx.Err() // a host that does not wait never looks
			}
			if err != nil {
				yield(protocol.Entry{}, err)
				return
			}
			for _, e := range slices.Backward(page.Entries) {
				if e.Kind != protocol.EntryMessage || (e.Role != "user" && e.Role != "assistant") {
					continue
				}
				if laterParts = e.Text + laterParts; e.Offset > 0 {
					continue
				}
				e.Text = laterParts
				if e.Role == "user" {
					e.Text = host.WithoutNotice(e.Text)
				}
				e.TotalBytes = len(e.Text)
				laterParts = ""
				if !yield(e.WithoutFollowUps(), nil) {
					return
				}
			}
			cursor = page.NextCursor
		}
	}
}
