package notification

import (
	"cmp"
	"slices"
	"strconv"

	"agentcontroller/shared/model/work"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// MaxKept is how many notifications an account has at most.
	MaxKept   = 1000
	trimEvery = 100
)

// Retain splits an account's rows, newest first, into those that it keeps and those that must go:
// the expired, and over MaxKept the dismissed, then the read, then the unread, oldest first.
func Retain(rows []Notification, now wire.Time) (kept, evicted []Notification) {
	for _, n := range rows {
		if n.Expired(now) {
			evicted = append(evicted, n)
		} else {
			kept = append(kept, n)
		}
	}
	if len(kept) <= MaxKept {
		return kept, evicted
	}
	slices.SortStableFunc(kept, func(x, y Notification) int { return cmp.Compare(x.handled(), y.handled()) })
	evicted = append(evicted, kept[MaxKept:]...)
	kept = kept[:MaxKept]
	slices.SortFunc(kept, func(x, y Notification) int { return cmp.Compare(y.Place(), x.Place()) })
	return kept, evicted
}

func (n Notification) handled() int {
	switch {
	case !n.DismissedAt.IsZero():
		return 2
	case !n.ReadAt.IsZero():
		return 1
	default:
		return 0
	}
}

// Trim is the job of deleting what Retain evicts. Reads apply Retain themselves, so it can be rare.
type Trim struct {
	UserID string    `json:"userId"`
	Cursor string    `json:"cursor"`
	DueAt  wire.Time `json:"dueAt"`
}

// Trim returns the job, when the latest notification is one that brings it about.
func (l Latest) Trim(now wire.Time) (Trim, bool) {
	return Trim{UserID: l.UserID, Cursor: strconv.FormatInt(l.Place, 10), DueAt: now}, l.Count > MaxKept && l.Count%trimEvery == 0
}

// Key implements table.Record.
func (t Trim) Key() table.Key { return table.Key{Partition: "trim#" + t.UserID, Sort: t.Cursor} }

// Due implements table.Work.
func (t Trim) Due() table.Due { return work.At(t.DueAt) }

// Selection asks for part of the list. At most one of After and Before is set.
type Selection struct {
	After, Before    *int64
	Limit            int
	IncludeDismissed bool
}

// List is a page of notifications.
type List struct {
	Notifications []View      `json:"notifications" doc:"Newest first, but oldest first with after."`
	NextCursor    wire.String `json:"nextCursor" doc:"Pass it as after, for what is newer. Null with before."`
	OldestCursor  wire.String `json:"oldestCursor" doc:"Pass it as before, for what is older."`
	HasMore       bool        `json:"hasMore" doc:"There is more in the direction of travel."`
	HasMoreBefore bool        `json:"hasMoreBefore"`
	HasMoreAfter  bool        `json:"hasMoreAfter"`
	UnreadCount   int         `json:"unreadCount"`
}

// From takes the page from an account's notifications, newest first.
func (s Selection) From(kept []Notification) List {
	list := List{}
	shown := []View{}
	for _, n := range kept {
		if n.ReadAt.IsZero() {
			list.UnreadCount++
		}
		if s.IncludeDismissed || n.DismissedAt.IsZero() {
			shown = append(shown, n.View)
		}
	}
	newerThan := func(place int64) int {
		count, _ := slices.BinarySearchFunc(shown, place, func(v View, place int64) int { return cmp.Compare(place, v.Place()) })
		return count
	}
	start := 0
	if s.Before != nil {
		start = newerThan(*s.Before - 1)
	}
	end := min(start+s.Limit, len(shown))
	if s.After != nil {
		end = newerThan(*s.After)
		start = max(end-s.Limit, 0)
	}
	list.Notifications = shown[start:end]
	list.HasMoreAfter = start > 0
	list.HasMoreBefore = end < len(shown)
	list.HasMore = end < len(shown)
	if start < end {
		list.NextCursor = wire.String(shown[start].Cursor)
		list.OldestCursor = wire.String(shown[end-1].Cursor)
	}
	switch {
	case s.Before != nil:
		list.NextCursor = ""
	case s.After != nil:
		list.HasMore = list.HasMoreAfter
		list.NextCursor = cmp.Or(list.NextCursor, wire.String(strconv.FormatInt(*s.After, 10)))
		slices.Reverse(list.Notifications)
	}
	return list
}
