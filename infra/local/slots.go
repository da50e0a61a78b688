package local

import (
	"context"
	"time"

	"agentcontroller/shared/fault"
)

// So many invocations work at once, as Lambda has a concurrency limit, which bounds the memory of a rush.
// Sockets' events have slots of their own, because requests wait for them.
const (
	requestSlots = 256
	relaySlots   = 256
	// slotWait is for the unlucky: a rush of 5,000 machines is over sooner.
	slotWait = 30 * time.Second
)

var errBusy = fault.New(fault.Unavailable, "gateway_busy", "The gateway has too much to do. Try again; a retry with the same clientRequestId is safe.")

type slots chan struct{}

func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	default:
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
	case <-time.After(slotWait):
	}
	return errBusy
}

func (s slots) free() { <-s }

// awaitRoom returns when those who wait for a slot now have had one.
func (s slots) awaitRoom(ctx context.Context) {
	if s.take(ctx) == nil {
		s.free()
	}
}
