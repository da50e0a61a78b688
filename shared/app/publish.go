package app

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

// emit publishes events once tx has been committed. An unclaimed unit has no account to tell.
func (a *App) emit(tx *table.Tx, userID string, events ...feed.Event) {
	if len(events) > 0 {
		a.emitLater(tx, userID, func() []feed.Event { return events })
	}
}

// emitLater is emit for events that are not worth making for nobody.
func (a *App) emitLater(tx *table.Tx, userID string, makeEvents func() []feed.Event) {
	if userID != "" {
		tx.After(func(ctx context.Context) { a.warn(ctx, "publish events", a.publishMade(ctx, userID, true, makeEvents)) })
	}
}

// publish posts events to an account's sockets and, if stored, keeps them for whoever reads by SSE.
func (a *App) publish(ctx context.Context, userID string, stored bool, events ...feed.Event) error {
	return a.publishMade(ctx, userID, stored, func() []feed.Event { return events })
}

func (a *App) publishMade(ctx context.Context, userID string, stored bool, makeEvents func() []feed.Event) error {
	listeners, err := a.Table.Query(ctx, feed.Listeners(userID))
	if len(listeners.Items) == 0 {
		return err
	}
	events := makeEvents()
	log := feed.Log{UserID: userID}
	for _, item := range listeners.Items {
		if item.Key == log.Key() {
			err = errors.Join(err, withRow(item, func(found feed.Log) error { log = found; return nil }))
		} else {
			err = errors.Join(err, withRow(item, func(s feed.Subscriber) error { return a.postEvents(ctx, s.Socket, events...) }))
		}
	}
	if !stored || !log.Wants(events, a.Now()) {
		return err
	}
	return errors.Join(err, a.update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		log, err = table.Read[feed.Log](ctx, tx, log.Key())
		log.Last++
		tx.Put(log, feed.Batch{UserID: userID, Number: log.Last, Events: events, ExpiresAt: now.Plus(feed.LogLife)})
		return err
	}))
}

func (a *App) postEvents(ctx context.Context, to feed.Socket, events ...feed.Event) error {
	var listener *device.Device
	if to.Type == audit.Device {
		caller, valid, err := a.currentListener(ctx, to.Listener)
		listener = caller.Device
		if !valid {
			return err
		}
	}
	return a.postThoseOf(ctx, to, listener, events...)
}

// postThoseOf posts the events that concern a device, or with none an owner.
func (a *App) postThoseOf(ctx context.Context, to feed.Socket, listener *device.Device, events ...feed.Event) error {
	for _, event := range events {
		if !event.Concerns(listener) {
			continue
		}
		if err := a.Sockets.Post(ctx, to.ConnectionID, event.Frame()); errors.Is(err, socket.ErrGone) {
			return a.dropListener(ctx, to)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *App) dropListener(ctx context.Context, gone feed.Socket) error {
	return errors.Join(a.Sockets.Close(ctx, gone.ConnectionID), a.update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, feed.Subscriber{Socket: gone}.Key())
		return forgetListener(ctx, tx, gone.ConnectionID)
	}))
}

// lookedAt reports whether a visible console shows the thread.
func (a *App) lookedAt(ctx context.Context, environmentID, threadID string) (bool, error) {
	watch, _, err := table.Find[feed.Watch](ctx, a.Table, feed.Watch{EnvironmentID: environmentID, ThreadID: threadID}.Key())
	return watch.Visible(a.Now()), err
}
