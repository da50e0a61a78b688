package app

import (
	"context"
	"errors"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

var (
	errBadTicket  = fault.New(fault.Unauthenticated, "invalid_connector_ticket", "This ticket is wrong, used or expired. Ask for a new one.")
	errRevoked    = fault.New(fault.Forbidden, "connector_revoked", "This connector has been revoked.")
	errNotLink    = fault.New(fault.Conflict, "connection_closed", "This connection is no longer the environment's link. Dial again.")
	errSuperseded = fault.New(fault.Conflict, "connection_replaced", "A newer connection has replaced this one.")
)

// OpenSocket spends a ticket on a new socket. The socket becomes the link only
// with its hello, because API Gateway cannot post to it until then.
func (a *App) OpenSocket(ctx context.Context, connectionID, secret string) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		ticket, found, err := table.Find[environment.Ticket](ctx, tx, environment.TicketKey(secret))
		if err != nil {
			return err
		}
		if !found || ticket.ExpiresAt.Reached(now) {
			return errBadTicket
		}
		env, _, err := environments.find(ctx, tx, ticket.EnvironmentID)
		if err != nil {
			return err
		}
		if env.ConnectorID != ticket.ConnectorID {
			return errRevoked
		}
		if ticket, err = a.honourTicket(ctx, tx, env, ticket, now); err != nil {
			return err
		}
		tx.Delete(ctx, ticket.Key())
		connection := ticket.Open(connectionID, now)
		tx.Put(connection, strayOf(env.UserID, "", connection))
		return nil
	})
}

// CloseSocket notes that a socket is gone.
func (a *App) CloseSocket(ctx context.Context, connectionID string) error {
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		connection, found, err := table.Find[environment.Connection](ctx, tx, environment.ConnectionKey(connectionID))
		if err != nil {
			return err
		}
		if !found {
			return forgetListener(ctx, tx, connectionID)
		}
		tx.Delete(ctx, connection.Key())
		env, _, err := environments.find(ctx, tx, connection.EnvironmentID)
		if env, changed := env.Disconnect(connectionID, "closed", now); changed {
			tx.Put(env)
		}
		return err
	})
}

// ReceiveFrame handles one message from a socket. After an error there is no
// ack, so the connector sends the frame again.
func (a *App) ReceiveFrame(ctx context.Context, connectionID string, data []byte) error {
	frame, malformed := protocol.Decode(data)
	connection, listener, err := a.whoseSocket(ctx, connectionID, frame.ProtocolVersion != 0)
	switch {
	case err != nil:
		return err
	case listener.ConnectionID != "":
		return a.hearListener(ctx, listener)
	case connection.ID == "":
		return a.Sockets.Close(ctx, connectionID)
	case malformed != nil:
		return malformed
	}
	if frame.ProtocolVersion != protocol.Version {
		a.shutDown(ctx, connectionID, protocol.ReasonIncompatible)
		return nil
	}
	ack, err := a.handleFrame(ctx, connection, frame)
	switch {
	case errors.Is(err, errRevoked):
		a.shutDown(ctx, connectionID, protocol.ReasonRevoked)
	case errors.Is(err, errSuperseded):
		a.shutDown(ctx, connectionID, protocol.ReasonSuperseded)
	case errors.Is(err, errNotLink):
		return a.Sockets.Close(ctx, connectionID)
	case err != nil:
		return err
	case frame.Sequence != 0:
		a.post(ctx, connectionID, protocol.NewFrame(protocol.TypeAck, ack))
	}
	return nil
}

// whoseSocket finds one of the two, or neither. It looks first for the likelier, which saves a read.
func (a *App) whoseSocket(ctx context.Context, id string, likelyConnector bool) (connection environment.Connection, listener feed.Socket, err error) {
	for _, asConnector := range []bool{likelyConnector, !likelyConnector} {
		var found bool
		if asConnector {
			connection, found, err = table.Find[environment.Connection](ctx, a.Table, environment.ConnectionKey(id))
		} else {
			listener, found, err = table.Find[feed.Socket](ctx, a.Table, feed.Socket{ConnectionID: id}.Key())
		}
		if found || err != nil {
			break
		}
	}
	return connection, listener, err
}

// ReceiveUpload handles a frame that was too large for the socket.
func (a *App) ReceiveUpload(ctx context.Context, connector environment.Connector, frame protocol.Frame) (protocol.Ack, error) {
	if frame.Type == protocol.TypeHello || len(frame.ConnectionID) > wire.MaxID {
		return protocol.Ack{}, fault.Field("type", "must be that of an event or a response on an open connection")
	}
	connection, _, err := table.Find[environment.Connection](ctx, a.Table, environment.ConnectionKey(frame.ConnectionID))
	if err != nil {
		return protocol.Ack{}, err
	}
	if connection.ConnectorID != connector.ID {
		return protocol.Ack{}, errNotLink
	}
	return a.handleFrame(ctx, connection, frame)
}

func (a *App) handleFrame(ctx context.Context, from environment.Connection, frame protocol.Frame) (protocol.Ack, error) {
	ack := protocol.Ack{Sequence: frame.Sequence}
	version := thread.Version{Generation: from.Generation, Sequence: frame.Sequence}
	var err error
	switch frame.Type {
	case protocol.TypeHello:
		err = withBody(frame, func(hello protocol.Hello) error { return a.greet(ctx, from, hello) })
	case protocol.TypeHeartbeat:
		err = withBody(frame, func(beat protocol.Heartbeat) error {
			ack.ClockSample = protocol.ClockSample{ServerTime: a.Clock.Now(), SentAt: beat.SentAt}
			return a.renewLease(ctx, from, beat)
		})
	case protocol.TypeAccepted, protocol.TypeCompleted, protocol.TypeFailed:
		err = withBody(frame, func(outcome protocol.Outcome) error {
			if ident.Valid(askPrefix, outcome.RequestID) {
				return a.create(ctx, environment.Reply{EnvironmentID: from.EnvironmentID, Outcome: outcome, ExpiresAt: a.Now().Plus(replyLife)})
			}
			return a.recordOutcome(ctx, from, outcome)
		})
	case protocol.TypeEvent:
		err = withBody(frame, func(record protocol.Record) error { return a.project(ctx, from, record, version) })
	case protocol.TypeJob:
		err = withBody(frame, func(report protocol.JobReport) error { return a.hearProcess(ctx, from, report, version) })
	case protocol.TypeLive:
		err = withBody(frame, func(live protocol.Live) error { return a.passOn(ctx, from, live) })
	case protocol.TypeSnapshot:
		err = withBody(frame, func(snapshot protocol.Snapshot) (err error) {
			ack.Missing, err = a.reconcile(ctx, from, snapshot, version)
			return err
		})
	}
	if a.Disk.Note(err) {
		a.warn(ctx, "tell of a full disk", a.tellOfFullDisk(ctx, from))
	}
	return ack, err
}

func withBody[T any](frame protocol.Frame, handle func(T) error) error {
	body, err := protocol.Body[T](frame)
	if err != nil {
		return fault.Field("body", "does not fit a %.40q frame: %v", frame.Type, err)
	}
	return handle(body)
}

// connectorEnvironment reads the environment of a connection whose connector is not revoked.
func connectorEnvironment(ctx context.Context, from table.Reader, connection environment.Connection) (environment.Environment, error) {
	env, _, err := environments.find(ctx, from, connection.EnvironmentID)
	if err == nil && env.ConnectorID != connection.ConnectorID {
		err = errRevoked
	} else if err == nil && connection.Generation < env.FirstGeneration {
		err = errSuperseded
	}
	return env, err
}

// linkEnvironment reads the environment of a connection that is still its link.
func linkEnvironment(ctx context.Context, from table.Reader, connection environment.Connection) (environment.Environment, error) {
	env, err := connectorEnvironment(ctx, from, connection)
	switch {
	case err != nil:
		return env, err
	case connection.Generation < env.Link.Generation:
		return env, errSuperseded
	case connection.ID != env.Link.ConnectionID:
		return env, errNotLink
	default:
		return env, nil
	}
}

func (a *App) greet(ctx context.Context, from environment.Connection, hello protocol.Hello) error {
	if hello.JournalID == "" {
		return fault.Field("journalId", "is required")
	}
	if err := environment.CheckHello(hello); err != nil {
		return err
	}
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		before, err := connectorEnvironment(ctx, tx, from)
		if err != nil {
			return err
		}
		env, isLink := before.Greet(from, hello, now)
		if !isLink {
			_, err := linkEnvironment(ctx, tx, from)
			return err
		}
		tx.Put(env)
		tx.After(func(ctx context.Context) {
			a.post(ctx, from.ID, protocol.NewFrame(protocol.TypeWelcome, protocol.Welcome{
				ClockSample:  protocol.ClockSample{ServerTime: a.Clock.Now(), SentAt: hello.SentAt},
				ConnectionID: from.ID, Generation: from.Generation,
				Window: int(a.Settings.RelayWindow),
			}))
			if before.Link.ConnectionID != from.ID {
				a.shutDown(ctx, before.Link.ConnectionID, protocol.ReasonSuperseded)
			}
		})
		if journal := before.Link.Hello.JournalID; journal != "" && journal != hello.JournalID {
			a.cleanUpAfter(tx, work.NewCleanup(work.AfterConnector, env.UserID, env.ID, now))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(a.flushWithdrawals(ctx, from.EnvironmentID), a.flushOutbox(ctx, from.EnvironmentID), a.resumeWatches(ctx, from), a.tendProcesses(ctx, from.EnvironmentID))
}

func (a *App) renewLease(ctx context.Context, from environment.Connection, beat protocol.Heartbeat) error {
	err := a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := linkEnvironment(ctx, tx, from)
		env.Link.Load = beat
		tx.Put(env.Seen(now))
		return err
	})
	if err != nil {
		return err
	}
	if beat.ActiveRequests > 0 { // otherwise it has nothing that could be withdrawn
		err = a.flushWithdrawals(ctx, from.EnvironmentID)
	}
	return errors.Join(err, a.flushOutbox(ctx, from.EnvironmentID))
}

// post sends a frame, and reports whether the socket is certainly gone. Any
// other failure is as good as a lost frame, which both ends already expect.
func (a *App) post(ctx context.Context, connectionID string, frame protocol.Frame) (gone bool) {
	err := a.Sockets.Post(ctx, connectionID, frame.Encode())
	if errors.Is(err, socket.ErrGone) {
		return true
	}
	a.warn(ctx, "post to a socket", err)
	return false
}

// postToLink is post that also takes note of a link that is gone.
func (a *App) postToLink(ctx context.Context, env environment.Environment, frame protocol.Frame) (gone bool) {
	gone = a.post(ctx, env.Link.ConnectionID, frame)
	if gone {
		a.warn(ctx, "note a closed socket", a.CloseSocket(ctx, env.Link.ConnectionID))
	}
	return gone
}

func (a *App) shutDown(ctx context.Context, connectionID, reason string) {
	if connectionID != "" && !a.post(ctx, connectionID, protocol.NewFrame(protocol.TypeShutdown, protocol.Shutdown{Reason: reason})) {
		a.warn(ctx, "close a socket", a.Sockets.Close(ctx, connectionID))
	}
}
