package feeds

import (
	"context"
	"strconv"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// streamWait ends before a handler's time does, and often enough to keep proxies from closing an idle stream.
	streamWait = 20 * time.Second
	// maxReplayed bounds the batches in one reply. A client further behind is told to refresh.
	maxReplayed = 200
)

// Ticket issues a ticket that opens the event socket once.
func (f *Feature) Ticket(ctx context.Context, caller core.Caller) (feed.Ticket, string, error) {
	ticket, secret := feed.NewTicket(caller.Listener(), f.Now())
	return ticket, secret, f.Insert(ctx, ticket, owned.StrayOf(caller.UserID, "", ticket))
}

// currentListener is current, but a device's new secret also ends what its old one opened.
func (f *Feature) currentListener(ctx context.Context, listener feed.Listener) (core.Caller, bool, error) {
	caller, valid, err := f.StillValid(ctx, f.Table, listener.Actor)
	return caller, valid && (listener.CredentialVersion == 0 || listener == caller.Listener()), err
}

// Open spends a listener's ticket on a new socket.
func (f *Feature) Open(ctx context.Context, connectionID, secret string) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		ticket, found, err := table.Find[feed.Ticket](ctx, tx, feed.TicketKey(secret))
		if err != nil {
			return err
		}
		if !found || ticket.ExpiresAt.Reached(now) {
			return core.ErrBadTicket
		}
		tx.Delete(ctx, ticket.Key())
		opened := ticket.Open(connectionID, now)
		tx.Put(opened, owned.StrayOf(opened.UserID, "", opened))
		return nil
	})
}

// HearListener subscribes a socket at its first message, since API Gateway cannot
// post to it before, and answers each later one with a heartbeat.
func (f *Feature) HearListener(ctx context.Context, listener feed.Socket) error {
	subscriber := feed.Subscriber{Socket: listener}
	known := false
	if err := f.Update(ctx, func(tx *table.Tx, _ wire.Time) (err error) {
		_, known, err = table.Find[feed.Subscriber](ctx, tx, subscriber.Key())
		if !known {
			tx.Put(subscriber)
		}
		return err
	}); err != nil {
		return err
	}
	// Checked after subscribing, so that a revocation either finds the socket or is found here.
	caller, valid, err := f.currentListener(ctx, listener.Listener)
	if err != nil {
		return err
	}
	if !valid {
		return f.dropListener(ctx, listener)
	}
	if known {
		return f.postThoseOf(ctx, listener, caller.Device, f.heartbeatEvent())
	}
	if err := f.postThoseOf(ctx, listener, caller.Device, f.greeting(listener.UserID, true)...); err != nil {
		return err
	}
	return f.dropOldestListeners(ctx, listener.UserID)
}

// dropOldestListeners takes from whichever has more sockets, so that a fleet does not crowd out its owner.
func (f *Feature) dropOldestListeners(ctx context.Context, userID string) error {
	all, _, err := table.ReadPage[feed.Subscriber](ctx, f.Table, feed.Subscribers(userID))
	if err != nil {
		return err
	}
	var ofDevices, ofOwner []feed.Subscriber
	for _, s := range all {
		if s.Type == audit.Device {
			ofDevices = append(ofDevices, s)
		} else {
			ofOwner = append(ofOwner, s)
		}
	}
	for range len(all) - feed.MaxSubscribers {
		crowd := &ofDevices
		if len(ofOwner) > len(ofDevices) {
			crowd = &ofOwner
		}
		if err := f.dropListener(ctx, (*crowd)[0].Socket); err != nil {
			return err
		}
		*crowd = (*crowd)[1:]
	}
	return nil
}

// ForgetListener deletes the rows of a socket that has closed, if it was a listener's.
func ForgetListener(ctx context.Context, tx *table.Tx, connectionID string) error {
	listener, found, err := table.Find[feed.Socket](ctx, tx, feed.Socket{ConnectionID: connectionID}.Key())
	if found {
		tx.Delete(ctx, listener.Key())
		tx.Delete(ctx, feed.Subscriber{Socket: listener}.Key())
	}
	return err
}

// CloseAll closes the sockets of a revoked token or device.
func (f *Feature) CloseAll(ctx context.Context, userID, credentialID string) error {
	return table.Each(ctx, f.Table, feed.Subscribers(userID), func(s feed.Subscriber) error {
		if string(s.ID) != credentialID {
			return nil
		}
		return f.dropListener(ctx, s.Socket)
	})
}

func (f *Feature) heartbeatEvent() feed.Event {
	return feed.New("heartbeat", map[string]any{"at": f.Now()}).To(feed.Audience{})
}

// greeting opens a feed. A client that may have missed something is told to read everything again.
func (f *Feature) greeting(userID string, mayHaveMissed bool) []feed.Event {
	events := []feed.Event{feed.New("connected", map[string]any{"userId": userID, "connectedAt": f.Now()}).To(feed.Audience{})}
	if mayHaveMissed {
		events = append(events, feed.Changed(userID, "", f.Now()), feed.Refresh(feed.Audience{}, "config", "threads", "controls", "approvals", "display"))
	}
	return events
}

// Since returns the caller's events that follow lastID, and the id to go on from.
// With wait, it is the next part of an open stream, and waits a while for some.
func (f *Feature) Since(ctx context.Context, caller core.Caller, lastID string, wait bool) (events []feed.Event, nextID string, err error) {
	after, _ := strconv.ParseInt(lastID, 10, 64) // one that we never gave is too old
	log, err := f.readLog(ctx, caller.UserID, caller.Device == nil)
	if err == nil && wait && log.Last == after {
		waiting, cancel := context.WithTimeout(ctx, streamWait)
		_, _, err = table.Await(waiting, f.Table, log.Key(), func(now feed.Log) bool { log = now; return now.Last != after })
		cancel()
	}
	if err != nil {
		return nil, "", err
	}
	stored, complete, err := f.storedEvents(ctx, log, after)
	if err != nil {
		return nil, "", err
	}
	if !wait || !complete {
		events = f.greeting(caller.UserID, !complete)
	} else if log.Last == after {
		events = append(events, f.heartbeatEvent())
	}
	// The wait may have outlasted the credential, or a device's choice of thread.
	caller, valid, err := f.currentListener(ctx, caller.Listener())
	if err != nil {
		return nil, "", err
	}
	if !valid {
		return nil, "", core.ErrBadToken
	}
	var shown []feed.Event
	for _, event := range append(events, stored...) {
		if event.Concerns(caller.Device) {
			shown = append(shown, event)
		}
	}
	return shown, strconv.FormatInt(log.Last, 10), nil
}

// readLog notes a reader, writing only when half of the last one's lease has gone.
func (f *Feature) readLog(ctx context.Context, userID string, byOwner bool) (log feed.Log, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) (err error) {
		log, _, err = table.Find[feed.Log](ctx, tx, feed.Log{UserID: userID}.Key())
		log.UserID = userID
		if !log.Read(byOwner, now.Plus(feed.LogLife/2)) {
			log = log.Renew(byOwner, now)
			tx.Put(log)
		}
		return err
	})
	return log, err
}

// storedEvents returns none, and false, unless all that followed after is still there.
func (f *Feature) storedEvents(ctx context.Context, log feed.Log, after int64) (events []feed.Event, complete bool, err error) {
	if after < log.First || after > log.Last || log.Last-after > maxReplayed {
		return nil, false, nil
	}
	if after == log.Last {
		return nil, true, nil
	}
	from := feed.Batch{UserID: log.UserID, Number: after}.Key()
	page, err := f.Table.Query(ctx, table.Query{Partition: from.Partition, After: from.Sort, Limit: int(log.Last - after)})
	for _, item := range page.Items {
		batch, err := table.Decode[feed.Batch](item)
		after++
		if err != nil || batch.Number != after || batch.ExpiresAt.Reached(f.Now()) {
			return nil, false, err
		}
		events = append(events, batch.Events...)
	}
	if after != log.Last {
		return nil, false, err
	}
	return events, true, err
}
