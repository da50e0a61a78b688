package relay

import (
	"context"
	"errors"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// ReceiveFrame handles one message from a socket. After an error there is no
// ack, so the connector sends the frame again.
func (f *Feature) ReceiveFrame(ctx context.Context, connectionID string, data []byte) error {
	frame, malformed := protocol.Decode(data)
	connection, listener, err := f.whoseSocket(ctx, connectionID, frame.ProtocolVersion != 0)
	switch {
	case err != nil:
		return err
	case listener.ConnectionID != "":
		return f.feeds.HearListener(ctx, listener)
	case connection.ID == "":
		return f.Sockets.Close(ctx, connectionID)
	case malformed != nil:
		return malformed
	}
	if frame.ProtocolVersion != protocol.Version {
		f.machines.ShutDown(ctx, connectionID, protocol.ReasonIncompatible)
		return nil
	}
	ack, err := f.handleFrame(ctx, connection, frame)
	switch {
	case errors.Is(err, machines.ErrRevoked):
		f.machines.ShutDown(ctx, connectionID, protocol.ReasonRevoked)
	case errors.Is(err, machines.ErrSuperseded):
		f.machines.ShutDown(ctx, connectionID, protocol.ReasonSuperseded)
	case errors.Is(err, machines.ErrNotLink):
		return f.Sockets.Close(ctx, connectionID)
	case err != nil:
		return err
	case frame.Sequence != 0:
		f.machines.Post(ctx, connectionID, protocol.NewFrame(protocol.TypeAck, ack))
	}
	return nil
}

// whoseSocket finds one of the two, or neither. It looks first for the likelier, which saves a read.
func (f *Feature) whoseSocket(ctx context.Context, id string, likelyConnector bool) (connection environment.Connection, listener feed.Socket, err error) {
	for _, asConnector := range []bool{likelyConnector, !likelyConnector} {
		var found bool
		if asConnector {
			connection, found, err = table.Find[environment.Connection](ctx, f.Table, environment.ConnectionKey(id))
		} else {
			listener, found, err = table.Find[feed.Socket](ctx, f.Table, feed.Socket{ConnectionID: id}.Key())
		}
		if found || err != nil {
			break
		}
	}
	return connection, listener, err
}

// ReceiveUpload handles a frame that was too large for the socket.
func (f *Feature) ReceiveUpload(ctx context.Context, connector environment.Connector, frame protocol.Frame) (protocol.Ack, error) {
	if frame.Type == protocol.TypeHello || len(frame.ConnectionID) > wire.MaxID {
		return protocol.Ack{}, fault.Field("type", "must be that of an event or a response on an open connection")
	}
	connection, _, err := table.Find[environment.Connection](ctx, f.Table, environment.ConnectionKey(frame.ConnectionID))
	if err != nil {
		return protocol.Ack{}, err
	}
	if connection.ConnectorID != connector.ID {
		return protocol.Ack{}, machines.ErrNotLink
	}
	return f.handleFrame(ctx, connection, frame)
}

func (f *Feature) handleFrame(ctx context.Context, from environment.Connection, frame protocol.Frame) (protocol.Ack, error) {
	ack := protocol.Ack{Sequence: frame.Sequence}
	version := thread.Version{Generation: from.Generation, Sequence: frame.Sequence}
	var err error
	switch frame.Type {
	case protocol.TypeHello:
		err = withBody(frame, func(hello protocol.Hello) error { return f.greet(ctx, from, hello) })
	case protocol.TypeHeartbeat:
		err = withBody(frame, func(beat protocol.Heartbeat) error {
			ack.ClockSample = protocol.ClockSample{ServerTime: f.Clock.Now(), SentAt: beat.SentAt}
			return f.renewLease(ctx, from, beat)
		})
	case protocol.TypeAccepted, protocol.TypeCompleted, protocol.TypeFailed:
		err = withBody(frame, func(outcome protocol.Outcome) error {
			if ident.Valid(machines.AskPrefix, outcome.RequestID) {
				return f.Insert(ctx, environment.Reply{EnvironmentID: from.EnvironmentID, Outcome: outcome, ExpiresAt: f.Now().Plus(machines.ReplyLife)})
			}
			return f.commands.RecordOutcome(ctx, from, outcome)
		})
	case protocol.TypeEvent:
		err = withBody(frame, func(record protocol.Record) error { return f.threads.Project(ctx, from, record, version) })
	case protocol.TypeJob:
		err = withBody(frame, func(report protocol.JobReport) error { return f.parts.HearJob(ctx, from, report, version) })
	case protocol.TypeLive:
		err = withBody(frame, func(live protocol.Live) error { return f.threads.PassOn(ctx, from, live) })
	case protocol.TypeSnapshot:
		err = withBody(frame, func(snapshot protocol.Snapshot) (err error) {
			ack.Missing, err = f.threads.Reconcile(ctx, from, snapshot, version)
			return err
		})
	}
	if f.Disk.Note(err) {
		f.Warn(ctx, "tell of a full disk", f.notify.TellOfFullDisk(ctx, from))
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

func (f *Feature) greet(ctx context.Context, from environment.Connection, hello protocol.Hello) error {
	if hello.JournalID == "" {
		return fault.Field("journalId", "is required")
	}
	if err := environment.CheckHello(hello); err != nil {
		return err
	}
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		before, err := machines.ConnectorEnvironment(ctx, tx, from)
		if err != nil {
			return err
		}
		env, isLink := before.Greet(from, hello, now)
		if !isLink {
			_, err := machines.LinkEnvironment(ctx, tx, from)
			return err
		}
		tx.Put(env)
		tx.After(func(ctx context.Context) {
			f.machines.Post(ctx, from.ID, protocol.NewFrame(protocol.TypeWelcome, protocol.Welcome{
				ClockSample:  protocol.ClockSample{ServerTime: f.Clock.Now(), SentAt: hello.SentAt},
				ConnectionID: from.ID, Generation: from.Generation,
				Window: int(f.Settings.RelayWindow), LivePauseMS: f.Settings.LivePause.Milliseconds(),
			}))
			if before.Link.ConnectionID != from.ID {
				f.machines.ShutDown(ctx, before.Link.ConnectionID, protocol.ReasonSuperseded)
			}
		})
		if journal := before.Link.Hello.JournalID; journal != "" && journal != hello.JournalID {
			f.CleanUpAfter(tx, work.NewCleanup(work.AfterConnector, env.UserID, env.ID, now))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(
		f.commands.FlushWithdrawals(ctx, from.EnvironmentID),
		f.commands.FlushOutbox(ctx, from.EnvironmentID),
		f.threads.ResumeWatches(ctx, from),
		f.parts.TendJobs(ctx, from.EnvironmentID),
	)
}

func (f *Feature) renewLease(ctx context.Context, from environment.Connection, beat protocol.Heartbeat) error {
	err := f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		env, err := machines.LinkEnvironment(ctx, tx, from)
		env.Link.Load = beat
		tx.Put(env.Seen(now))
		return err
	})
	if err != nil {
		return err
	}
	if beat.ActiveRequests > 0 { // otherwise it has nothing that could be withdrawn
		err = f.commands.FlushWithdrawals(ctx, from.EnvironmentID)
	}
	return errors.Join(err, f.commands.FlushOutbox(ctx, from.EnvironmentID))
}
