package feed

import (
	"slices"
	"time"

	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// visibleFor is short, because a phone that is locked cannot say so.
const visibleFor = 30 * time.Second

// Watch is a lease on a thread's text in progress.
type Watch struct {
	UserID        string    `json:"userId"`
	EnvironmentID string    `json:"environmentId"`
	ThreadID      string    `json:"threadId"`
	ExpiresAt     wire.Time `json:"expiresAt"`
	VisibleUntil  wire.Time `json:"visibleUntil" nullable:"true" doc:"Until then a person is taken to be looking at the thread, and gets no push about it."`
}

// Watches selects an environment's watches.
func Watches(environmentID string) table.Query {
	return table.Query{Partition: environmentID, Prefix: "watch#"}
}

// Key implements table.Record.
func (w Watch) Key() table.Key {
	return table.Key{Partition: w.EnvironmentID, Sort: Watches("").Prefix + protocol.Key(w.ThreadID)}
}

// Expiry implements table.Expiring.
func (w Watch) Expiry() time.Time { return w.ExpiresAt.Time }

// Renew extends the lease. A caller that does not say whether it is visible changes nothing about that.
func (w Watch) Renew(visible *bool, now wire.Time) Watch {
	w.ExpiresAt = now.Plus(protocol.WatchLease)
	if visible != nil {
		w.VisibleUntil = (wire.Time{})
		if *visible {
			w.VisibleUntil = now.Plus(visibleFor)
		}
	}
	return w
}

// Visible reports whether a person is looking.
func (w Watch) Visible(now wire.Time) bool { return now.Before(w.VisibleUntil.Time) }

// Surplus returns the watches to end so that only keep are left: first those that nobody sees, and of those the longest unrenewed.
func Surplus(watches []Watch, keep int, now wire.Time) []Watch {
	ranked := slices.SortedStableFunc(slices.Values(watches), func(x, y Watch) int {
		switch {
		case x.Visible(now) == y.Visible(now):
			return x.ExpiresAt.Compare(y.ExpiresAt.Time)
		case x.Visible(now):
			return 1
		default:
			return -1
		}
	})
	return ranked[:max(len(ranked)-keep, 0)]
}
