package feeds

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
)

// Reactions implements core.Module.
func (f *Feature) Reactions() core.Reactions {
	return core.Reactions{
		Derive:   []core.Reaction{noteListening},
		Announce: []core.Reaction{f.announceAudited},
	}
}

// Cleanups implements core.Module.
func (f *Feature) Cleanups() core.Cleanups {
	return core.Cleanups{
		work.AfterCredential: func(ctx context.Context, cleanup work.Cleanup) error {
			return f.CloseAll(ctx, cleanup.UserID, cleanup.TargetID)
		},
	}
}

// Holdings implements core.Module.
func (f *Feature) Holdings(of core.Holder) core.Holdings {
	if of.Kind != core.OfAccount {
		return core.Holdings{}
	}
	sockets := core.Within("", feed.Subscribers(of.UserID))
	sockets.Parting = func(ctx context.Context, item table.Item) error {
		f.Warn(ctx, "close a socket", table.WithRow(item, func(s feed.Subscriber) error { return f.Sockets.Close(ctx, s.ConnectionID) }))
		return nil
	}
	return core.Holdings{
		Credentials: []core.Holding{sockets},
		Records: []core.Holding{
			core.Within("", feed.Listeners(of.UserID)),
			core.Beside("", feed.Batch{UserID: of.UserID}.Key()),
			core.Only("", feed.Listening{UserID: of.UserID}.Key()),
		},
	}
}
