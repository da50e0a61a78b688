package sqltable

import (
	"context"
	"sync"
	"time"

	"agentcontroller/shared/platform/table"
)

// turnWait is short, since going ahead out of turn risks only a conflict.
const turnWait = 50 * time.Millisecond

// turns has a channel for each key whose turn is taken, which is closed when it ends.
type turns struct{ taken sync.Map }

// AwaitTurn implements table.TurnKeeper.
func (t *turns) AwaitTurn(ctx context.Context, key table.Key) (end func()) {
	mine := make(chan struct{})
	var patience <-chan time.Time
	for {
		theirs, taken := t.taken.LoadOrStore(key, mine)
		if !taken {
			return func() {
				t.taken.Delete(key)
				close(mine)
			}
		}
		if patience == nil {
			patience = time.After(turnWait)
		}
		select {
		case <-theirs.(chan struct{}):
			continue
		case <-patience:
		case <-ctx.Done():
		}
		return func() {}
	}
}
