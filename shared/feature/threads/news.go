package threads

import (
	"cmp"
	"context"

	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

func (f *Feature) announceRow(_ context.Context, tx *table.Tx, change table.Change[thread.Row], now wire.Time) error {
	f.feeds.Emit(tx, change.After.UserID, f.rowEvents(change, now)...)
	return nil
}

func (f *Feature) rowEvents(change table.Change[thread.Row], now wire.Time) []feed.Event {
	row := change.After
	before := change.Before()
	if b := cmp.Or(row.Record.Blocker, row.Last); b != nil && (row.Open() != before.Open() || row.Digest != before.Digest) {
		status := row.Status()
		if status == thread.Pending && !row.Open() {
			status = "answered"
		}
		return feeds.InboxAnswered(b.Kind, b.RequestID, row.EnvironmentID, b.ThreadID, status, row.AnsweredIn())
	}
	t := row.Record.Thread
	if t == nil || row.Digest == before.Digest {
		return nil
	}
	was := before.Record.Thread
	updated := map[string]any{
		"type": "thread.updated", "sequence": row.Version.Sequence, "version": row.Version,
		"event": t, "progress": was != nil && t.Progressed(*was),
	}
	events := []feed.Event{
		f.threadEvent("t3.thread.event", row.EnvironmentID, t.ID, updated),
		feed.Refresh(feed.Audience{EnvironmentID: row.EnvironmentID, ThreadID: t.ID}, "threads", "display"),
	}
	if was != nil && was.Title == t.Title {
		return events
	}
	listed := ListChange{EnvironmentID: row.EnvironmentID, ThreadID: t.ID, Action: "renamed", ChangedAt: now, Version: row.Version}
	listed.Title, _ = clip.Line(t.Title, thread.TitleLength)
	if was == nil {
		listed.Action = "created"
	}
	return append(events, listed.Event())
}

// ListChange tells of a thread that has come, gone or been renamed.
type ListChange struct {
	EnvironmentID      string    `json:"environmentId"`
	ThreadID           string    `json:"threadId"`
	Action             string    `json:"action"`
	Title              string    `json:"title,omitempty"`
	ClearedDeviceCount int       `json:"clearedDeviceCount"`
	ChangedAt          wire.Time `json:"changedAt"`
	// Version is absent if the news comes from a command, not from the thread's record.
	Version thread.Version `json:"version,omitzero"`
}

// Event addresses the change to whoever follows its machine.
func (c ListChange) Event() feed.Event {
	return feed.New("threads.changed", c).To(feed.Audience{EnvironmentID: c.EnvironmentID})
}

func (f *Feature) notifyOfRow(ctx context.Context, tx *table.Tx, change table.Change[thread.Row], now wire.Time) error {
	row := change.After
	if row.Record.Thread != nil {
		return f.notifyOfTurn(ctx, tx, change, now)
	}
	if row.Record.Kind != protocol.KindBlocker {
		return nil
	}
	cause := notification.BlockerCause(row.UserID, row.EnvironmentID, row.Record.Key)
	if !row.Open() {
		return f.notify.Settle(ctx, tx, cause, now)
	}
	event := notification.Event{
		Kind:          notification.ApprovalRequired,
		EnvironmentID: wire.String(row.EnvironmentID),
		ThreadID:      wire.String(row.Record.Blocker.ThreadID),
		InboxKey:      row.Record.Key,
		Plan:          row.Record.Blocker.RequestKind == protocol.RequestPlan,
		Attended:      row.Record.Blocker.Attended,
	}
	if row.Record.Blocker.Kind == protocol.BlockerQuestion {
		event.Kind = notification.InputRequired
	}
	return f.notify.RaiseFor(ctx, tx, cause, event, now)
}

// notifyOfTurn notices the end of a turn that was typed at the machine. One of ours notifies through
// its command, and what a thread did before we first saw it is history, unless it has only just ended.
func (f *Feature) notifyOfTurn(ctx context.Context, tx *table.Tx, change table.Change[thread.Row], now wire.Time) error {
	row := change.After
	turn := LatestTurn(change.After)
	ending := notification.Ending(turn)
	if ending == "" || turn.Origin != protocol.OriginLaptop || (!change.Existed && !turn.Fresh) {
		return nil
	}
	if before := LatestTurn(change.Before()); notification.Ending(before) != "" && before.TurnID == turn.TurnID {
		return nil
	}
	event := notification.Event{
		Kind: ending, EnvironmentID: wire.String(row.EnvironmentID), ThreadID: wire.String(row.Record.Thread.ID),
		TurnID: turn.TurnID, Attended: turn.Attended,
	}
	_, err := f.notify.Raise(ctx, tx, row.UserID, event, now)
	return err
}
