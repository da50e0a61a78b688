package feeds

import (
	"context"
	"errors"

	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// Emit publishes events once tx has been committed. An unclaimed unit has no account to tell.
func (f *Feature) Emit(tx *table.Tx, userID string, events ...feed.Event) {
	if len(events) > 0 {
		f.EmitLater(tx, userID, func() []feed.Event { return events })
	}
}

// EmitLater is emit for events that are not worth making for nobody.
// All of a commit's events for one account go out together.
func (f *Feature) EmitLater(tx *table.Tx, userID string, makeEvents func() []feed.Event) {
	if userID == "" {
		return
	}
	pending, first := table.Local[pendingEvents](tx)
	if first {
		*pending = pendingEvents{}
		tx.After(func(ctx context.Context) { f.publishPending(ctx, *pending) })
	}
	(*pending)[userID] = append((*pending)[userID], makeEvents)
}

// pendingEvents has what makes a commit's events, by account.
type pendingEvents map[string][]func() []feed.Event

func (f *Feature) publishPending(ctx context.Context, pending pendingEvents) {
	for userID, makers := range pending {
		makeAll := func() (events []feed.Event) {
			for _, makeEvents := range makers {
				events = append(events, makeEvents()...)
			}
			return events
		}
		f.Warn(ctx, "publish events", f.publishMade(ctx, userID, true, makeAll))
	}
}

// Publish posts events to an account's sockets and, if stored, keeps them for whoever reads by SSE.
func (f *Feature) Publish(ctx context.Context, userID string, stored bool, events ...feed.Event) error {
	return f.publishMade(ctx, userID, stored, func() []feed.Event { return events })
}

func (f *Feature) publishMade(ctx context.Context, userID string, stored bool, makeEvents func() []feed.Event) error {
	listeners, err := f.Table.Query(ctx, feed.Listeners(userID))
	if len(listeners.Items) == 0 {
		return err
	}
	events := makeEvents()
	log := feed.Log{UserID: userID}
	for _, item := range listeners.Items {
		if item.Key == log.Key() {
			err = errors.Join(err, table.WithRow(item, func(found feed.Log) error { log = found; return nil }))
		} else {
			err = errors.Join(err, table.WithRow(item, func(s feed.Subscriber) error { return f.postEvents(ctx, s.Socket, events...) }))
		}
	}
	if !stored || !log.Wants(events, f.Now()) {
		return err
	}
	return errors.Join(err, f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		log, err = table.Read[feed.Log](ctx, tx, log.Key())
		log.Last++
		tx.Put(log, feed.Batch{UserID: userID, Number: log.Last, Events: events, ExpiresAt: now.Plus(feed.LogLife)})
		return err
	}))
}

func (f *Feature) postEvents(ctx context.Context, to feed.Socket, events ...feed.Event) error {
	var listener *device.Device
	if to.Type == audit.Device {
		caller, valid, err := f.currentListener(ctx, to.Listener)
		listener = caller.Device
		if !valid {
			return err
		}
	}
	return f.postThoseOf(ctx, to, listener, events...)
}

// postThoseOf posts the events that concern a device, or with none an owner.
func (f *Feature) postThoseOf(ctx context.Context, to feed.Socket, listener *device.Device, events ...feed.Event) error {
	for _, event := range events {
		if !event.Concerns(listener) {
			continue
		}
		if err := f.Sockets.Post(ctx, to.ConnectionID, event.Frame()); errors.Is(err, socket.ErrGone) {
			return f.dropListener(ctx, to)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (f *Feature) dropListener(ctx context.Context, gone feed.Socket) error {
	return errors.Join(f.Sockets.Close(ctx, gone.ConnectionID), f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, feed.Subscriber{Socket: gone}.Key())
		return ForgetListener(ctx, tx, gone.ConnectionID)
	}))
}

// LookedAt reports whether a visible console shows the thread.
func (f *Feature) LookedAt(ctx context.Context, environmentID, threadID string) (bool, error) {
	watch, _, err := table.Find[feed.Watch](ctx, f.Table, feed.Watch{EnvironmentID: environmentID, ThreadID: threadID}.Key())
	return watch.Visible(f.Now()), err
}

// announceAudited tells an owner's screens of the last thing that a commit audits.
func (f *Feature) announceAudited(_ context.Context, tx *table.Tx, now wire.Time) error {
	if entries := table.Changes[audit.Row](tx); len(entries) > 0 {
		latest := entries[len(entries)-1].After
		f.EmitLater(tx, latest.UserID, func() []feed.Event { return []feed.Event{feed.Changed(latest.UserID, latest.Action, now)} })
	}
	return nil
}

// InboxChanged makes the events for something that has entered or left the inbox.
func InboxChanged(kind, id, environmentID, threadID, status string) []feed.Event {
	return InboxAnswered(kind, id, environmentID, threadID, status, "")
}

// InboxAnswered is InboxChanged that also says where the item was answered, if that is known.
func InboxAnswered(kind, id, environmentID, threadID, status, answeredIn string) []feed.Event {
	data := map[string]any{"kind": kind, "id": id, "environmentId": environmentID, "threadId": threadID, "status": status}
	if answeredIn != "" {
		data["answeredIn"] = answeredIn
	}
	return []feed.Event{feed.New("inbox.changed", data), feed.Refresh(feed.Audience{}, "approvals")}
}

// noteListening keeps the list of the accounts that have a socket or a stream.
func noteListening(ctx context.Context, tx *table.Tx, _ wire.Time) error {
	ends := map[string]wire.Time{}
	for _, change := range table.Changes[feed.Log](tx) {
		if change.After.ReadUntil != change.Before().ReadUntil {
			ends[change.After.UserID] = change.After.ReadUntil
		}
	}
	for _, change := range table.Changes[feed.Subscriber](tx) {
		ends[change.After.UserID] = change.After.ExpiresAt
	}
	for userID, end := range ends {
		note, _, err := table.Find[feed.Listening](ctx, tx, feed.Listening{UserID: userID}.Key())
		if err != nil {
			return err
		}
		note.UserID = userID
		if note, changed := note.Cover(end); changed {
			tx.Put(note)
		}
	}
	return nil
}
