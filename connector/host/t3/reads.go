package t3

import (
	"context"
	"errors"
	"math"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// Ping implements host.Host.
func (h *Host) Ping(ctx context.Context) error {
	err := h.RefreshCatalogue(ctx)
	if _, away := errors.AsType[*host.Away](err); away || unlessRefused(err) == nil {
		return nil
	}
	return errors.New("T3 Code did not answer in time")
}

// RefreshCatalogue implements host.Host.
func (h *Host) RefreshCatalogue(ctx context.Context) error {
	session, err := h.current()
	if err != nil {
		return err
	}
	return session.RefreshCatalogue(ctx)
}

// History implements host.Host.
func (h *Host) History(ctx context.Context, threadID, cursor string, limit int) (protocol.History, error) {
	session, err := h.current()
	if err != nil {
		return protocol.History{}, err
	}
	return session.History(ctx, threadID, cursor, limit)
}

// Newest implements host.Host.
func (h *Host) Newest(ctx context.Context, threadID string, limit int) (protocol.History, error) {
	session, err := h.current()
	if err != nil {
		return protocol.History{}, err
	}
	return session.Newest(ctx, threadID, limit)
}

// Messages implements host.Host. Only a page's size bounds it.
func (h *Host) Messages(ctx context.Context, threadID, cursor string) (protocol.History, error) {
	return h.History(ctx, threadID, cursor, math.MaxInt)
}

// Output implements host.Host.
func (h *Host) Output(ctx context.Context, threadID, stepID, cursor string) (protocol.Output, error) {
	session, err := h.current()
	if err != nil {
		return protocol.Output{}, err
	}
	return session.Output(ctx, threadID, stepID, cursor)
}

// Diff implements host.Host.
func (h *Host) Diff(ctx context.Context, threadID, turnID, cursor string, admin bool) (protocol.Diff, error) {
	session, err := h.current()
	if err != nil {
		return protocol.Diff{}, err
	}
	return session.Diff(ctx, threadID, turnID, cursor, admin)
}

// Commands implements host.Host.
func (h *Host) Commands(context.Context, string) []protocol.Completion { return nil }

// Stream implements host.Host.
func (h *Host) Stream(ctx context.Context, threadID string, show func(protocol.Live)) {
	for ctx.Err() == nil {
		h.mu.Lock()
		session := h.session
		changed := h.changed
		h.mu.Unlock()
		if session != nil {
			_ = session.Stream(ctx, threadID, show) // it goes on with the next session
		}
		_ = host.Closing(changed)(ctx)
	}
}
