package app

import (
	"cmp"
	"context"
	"reflect"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

var allDevices = feed.Audience{}

// announceChanges turns what a commit stores into events. Those of every prompt are made only if someone listens.
func (a *App) announceChanges(_ context.Context, tx *table.Tx, now wire.Time) error {
	makers := map[string][]func() []feed.Event{}
	addLater := func(userID string, maker func() []feed.Event) { makers[userID] = append(makers[userID], maker) }
	add := func(userID string, event feed.Event) {
		addLater(userID, func() []feed.Event { return []feed.Event{event} })
	}
	for _, change := range table.Changes[thread.Row](tx) {
		if events := a.rowEvents(change, now); len(events) > 0 {
			addLater(change.After.UserID, func() []feed.Event { return events })
		}
	}
	for _, change := range table.Changes[command.Command](tx) {
		addLater(change.After.UserID, func() []feed.Event { return commandEvents(change, now) })
	}
	for _, change := range table.Changes[environment.Environment](tx) {
		before := change.Before()
		after := change.After
		if before.Current(now) != after.Current(now) || before.Label != after.Label || !reflect.DeepEqual(before.Workspace, after.Workspace) {
			data := map[string]any{"environmentId": after.ID, "label": after.Label, "screen": after.Screen(), "stale": !after.Current(now), "observedAt": now}
			add(after.UserID, feed.New("t3.snapshot", data).To(feed.Audience{EnvironmentID: after.ID}))
		}
		if change.Existed && before.Away(now) != after.Away(now) {
			add(after.UserID, feed.Refresh(feed.Audience{EnvironmentID: after.ID}, "controls"))
		}
	}
	for _, change := range table.Changes[device.Device](tx) {
		if change.Existed && !reflect.DeepEqual(change.Before().Config, change.After.Config) {
			add(change.After.UserID, feed.Refresh(feed.Audience{DeviceID: change.After.ID}, "config", "threads", "controls", "display"))
		}
	}
	if entries := table.Changes[audit.Row](tx); len(entries) > 0 {
		latest := entries[len(entries)-1].After
		addLater(latest.UserID, func() []feed.Event { return []feed.Event{feed.Changed(latest.UserID, latest.Action, now)} })
	}
	for userID, theirs := range makers {
		a.emitLater(tx, userID, func() (events []feed.Event) {
			for _, maker := range theirs {
				events = append(events, maker()...)
			}
			return events
		})
	}
	return nil
}

func inboxChanged(kind, id, environmentID, threadID, status string) []feed.Event {
	data := map[string]any{"kind": kind, "id": id, "environmentId": environmentID, "threadId": threadID, "status": status}
	return []feed.Event{feed.New("inbox.changed", data), feed.Refresh(allDevices, "approvals")}
}

func (a *App) rowEvents(change table.Change[thread.Row], now wire.Time) []feed.Event {
	row := change.After
	before := change.Before()
	if b := cmp.Or(row.Record.Blocker, row.Last); b != nil && (row.Open() != before.Open() || row.Digest != before.Digest) {
		status := row.Status()
		if status == thread.Pending && !row.Open() {
			status = "answered"
		}
		return inboxChanged(b.Kind, b.RequestID, row.EnvironmentID, b.ThreadID, status)
	}
	t := row.Record.Thread
	if t == nil || row.Digest == before.Digest {
		return nil
	}
	events := []feed.Event{
		a.threadEvent("t3.thread.event", row.EnvironmentID, t.ID, map[string]any{"type": "thread.updated", "sequence": row.Version.Sequence, "event": t}),
		feed.Refresh(feed.Audience{EnvironmentID: row.EnvironmentID, ThreadID: t.ID}, "threads", "display"),
	}
	switch was := before.Record.Thread; {
	case was == nil:
		return append(events, threadsChanged(row.EnvironmentID, t.ID, "created", t.Title, 0, now))
	case was.Title != t.Title:
		return append(events, threadsChanged(row.EnvironmentID, t.ID, "renamed", t.Title, 0, now))
	default:
		return events
	}
}

func threadsChanged(environmentID, threadID, action, title string, clearedDevices int, now wire.Time) feed.Event {
	data := map[string]any{"environmentId": environmentID, "threadId": threadID, "action": action, "clearedDeviceCount": clearedDevices, "changedAt": now}
	if title != "" {
		data["title"], _ = clip.Line(title, thread.TitleLength)
	}
	return feed.New("threads.changed", data).To(feed.Audience{EnvironmentID: environmentID})
}

func commandEvents(change table.Change[command.Command], now wire.Time) (events []feed.Event) {
	c := change.After
	was := change.Before().Status
	about := func(name string, data map[string]any) feed.Event {
		data["commandId"] = c.ID
		data["environmentId"] = c.EnvironmentID
		data["threadId"] = c.ThreadID
		data["observedAt"] = now
		return feed.New(name, data)
	}
	events = append(events, about("command.updated", map[string]any{"status": c.Status}))
	if c.Status == command.Held {
		events = append(events, inboxChanged(KindHold, c.ID, c.EnvironmentID, string(c.ThreadID), thread.Pending)...)
	} else if was == command.Held {
		events = append(events, inboxChanged(KindHold, c.ID, c.EnvironmentID, string(c.ThreadID), thread.Resolved)...)
	}
	if c.Intent.Unblocks() && !c.QueuedAt.IsZero() {
		verdict := viewVerdict(c)
		name := map[string]string{command.TypeApproval: "t3.approval.decided", command.TypeAnswer: "t3.user-input.answered"}[c.Intent.Type]
		data := map[string]any{"requestId": verdict.RequestID, "decision": wire.String(verdict.Decision), "answersHash": wire.String(verdict.AnswersHash), "status": verdict.Status}
		events = append(events, about(name, data).To(allDevices))
	}
	if c.Status.Final() && !c.QueuedAt.IsZero() && c.Intent.Method() == protocol.MethodPrompt {
		data := map[string]any{"status": c.Status, "reason": wire.String(c.Result.Reason), "source": "stream"}
		events = append(events, about("command.reconciled", data).To(feed.Audience{EnvironmentID: c.EnvironmentID, ThreadID: string(c.ThreadID)}))
	}
	return events
}
