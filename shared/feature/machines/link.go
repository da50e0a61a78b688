package machines

import (
	"context"
	"errors"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/feeds"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/owned"
	"agentcontroller/shared/platform/socket"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// ErrRevoked refuses a frame from a revoked connector.
var ErrRevoked = fault.New(fault.Forbidden, "connector_revoked", "This connector has been revoked.")

// ErrNotLink refuses a frame on a socket that has closed.
var ErrNotLink = fault.New(fault.Conflict, "connection_closed", "This connection is no longer the environment's link. Dial again.")

// ErrSuperseded refuses a frame on a socket that a newer one has replaced.
var ErrSuperseded = fault.New(fault.Conflict, "connection_replaced", "A newer connection has replaced this one.")

// OpenSocket spends a ticket on a new socket. The socket becomes the link only
// with its hello, because API Gateway cannot post to it until then.
func (f *Feature) OpenSocket(ctx context.Context, connectionID, secret string) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		ticket, found, err := table.Find[environment.Ticket](ctx, tx, environment.TicketKey(secret))
		if err != nil {
			return err
		}
		if !found || ticket.ExpiresAt.Reached(now) {
			return core.ErrBadTicket
		}
		env, _, err := environment.Records.Find(ctx, tx, ticket.EnvironmentID)
		if err != nil {
			return err
		}
		if env.ConnectorID != ticket.ConnectorID {
			return ErrRevoked
		}
		if ticket, err = f.honourTicket(ctx, tx, env, ticket, now); err != nil {
			return err
		}
		tx.Delete(ctx, ticket.Key())
		connection := ticket.Open(connectionID, now)
		tx.Put(connection, owned.StrayOf(env.UserID, "", connection))
		return nil
	})
}

// CloseSocket notes that a socket is gone.
func (f *Feature) CloseSocket(ctx context.Context, connectionID string) error {
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		connection, found, err := table.Find[environment.Connection](ctx, tx, environment.ConnectionKey(connectionID))
		if err != nil {
			return err
		}
		if !found {
			return feeds.ForgetListener(ctx, tx, connectionID)
		}
		tx.Delete(ctx, connection.Key())
		env, _, err := environment.Records.Find(ctx, tx, connection.EnvironmentID)
		if env, changed := env.Disconnect(connectionID, "closed", now); changed {
			tx.Put(env)
		}
		return err
	})
}

// ConnectorEnvironment reads the environment of a connection whose connector is not revoked.
func ConnectorEnvironment(ctx context.Context, from table.Reader, connection environment.Connection) (environment.Environment, error) {
	env, _, err := environment.Records.Find(ctx, from, connection.EnvironmentID)
	if err == nil && env.ConnectorID != connection.ConnectorID {
		err = ErrRevoked
	} else if err == nil && connection.Generation < env.FirstGeneration {
		err = ErrSuperseded
	}
	return env, err
}

// LinkEnvironment reads the environment of a connection that is still its link.
func LinkEnvironment(ctx context.Context, from table.Reader, connection environment.Connection) (environment.Environment, error) {
	env, err := ConnectorEnvironment(ctx, from, connection)
	switch {
	case err != nil:
		return env, err
	case connection.Generation < env.Link.Generation:
		return env, ErrSuperseded
	case connection.ID != env.Link.ConnectionID:
		return env, ErrNotLink
	default:
		return env, nil
	}
}

// Post sends a frame, and reports whether the socket is certainly gone. Any
// other failure is as good as a lost frame, which both ends already expect.
func (f *Feature) Post(ctx context.Context, connectionID string, frame protocol.Frame) (gone bool) {
	err := f.Sockets.Post(ctx, connectionID, frame.Encode())
	if errors.Is(err, socket.ErrGone) {
		return true
	}
	f.Warn(ctx, "post to a socket", err)
	return false
}

// PostToLink is post that also takes note of a link that is gone.
func (f *Feature) PostToLink(ctx context.Context, env environment.Environment, frame protocol.Frame) (gone bool) {
	gone = f.Post(ctx, env.Link.ConnectionID, frame)
	if gone {
		f.Warn(ctx, "note a closed socket", f.CloseSocket(ctx, env.Link.ConnectionID))
	}
	return gone
}

// ShutDown tells a connector why its socket closes, and closes it.
func (f *Feature) ShutDown(ctx context.Context, connectionID, reason string) {
	if connectionID != "" && !f.Post(ctx, connectionID, protocol.NewFrame(protocol.TypeShutdown, protocol.Shutdown{Reason: reason})) {
		f.Warn(ctx, "close a socket", f.Sockets.Close(ctx, connectionID))
	}
}
