package notify

import (
	"context"
	"slices"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// maxNotificationsRead leaves room for those that have not been trimmed yet.
	maxNotificationsRead = 3 * notification.MaxKept
	rowsPerCommit        = 50
)

func findNotification(ctx context.Context, from table.Reader, userID, id string, now wire.Time) (notification.Notification, bool, error) {
	n, found, err := table.Find[notification.Notification](ctx, from, notification.Key(userID, id))
	return n, found && n.ID == id && !n.Expired(now), err
}

func (f *Feature) putNotification(tx *table.Tx, changed notification.Notification) {
	tx.Put(changed)
	f.feeds.Emit(tx, changed.UserID, feed.New("notification.updated", changed.View))
}

func (f *Feature) retained(ctx context.Context, userID string) (kept, evicted []notification.Notification, _ error) {
	var rows []notification.Notification
	for row, err := range table.Range[notification.Notification](ctx, f.Table, notification.All(userID)) {
		if err != nil {
			return nil, nil, err
		}
		rows = append(rows, row)
		if len(rows) == maxNotificationsRead {
			break
		}
	}
	kept, evicted = notification.Retain(rows, f.Now())
	return kept, evicted, nil
}

// List lists an account's notifications.
func (f *Feature) List(ctx context.Context, userID string, selection notification.Selection) (notification.List, error) {
	kept, _, err := f.retained(ctx, userID)
	return selection.From(kept), err
}

// Get reads one, dismissed or not.
func (f *Feature) Get(ctx context.Context, userID, id string) (notification.View, error) {
	n, found, err := findNotification(ctx, f.Table, userID, id, f.Now())
	if err != nil {
		return notification.View{}, err
	}
	if !found {
		return notification.View{}, fault.Missing("notification")
	}
	return n.View, nil
}

// Marked is a notification that was read or dismissed.
type Marked struct {
	Notification notification.View `json:"notification"`
	Duplicate    bool              `json:"duplicate"`
}

// Mark is Notification.Read or Notification.Dismiss.
type Mark func(notification.Notification, wire.Time) (notification.Notification, bool)

// Mark applies a mark. A repeat changes nothing.
func (f *Feature) Mark(ctx context.Context, userID, id string, mark Mark) (out Marked, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		n, found, err := findNotification(ctx, tx, userID, id, now)
		if err != nil {
			return err
		}
		if !found {
			return fault.Missing("notification")
		}
		n, changed := mark(n, now)
		out = (Marked{Notification: n.View, Duplicate: !changed})
		if changed {
			f.putNotification(tx, n)
		}
		return nil
	})
	return out, err
}

// AllRead says how many notifications were marked read.
type AllRead struct {
	UpdatedAt wire.Time `json:"updatedAt"`
	Count     int       `json:"count"`
}

// ReadAll marks every unread one, and tells listeners with one event.
func (f *Feature) ReadAll(ctx context.Context, userID string) (AllRead, error) {
	out := AllRead{UpdatedAt: f.Now()}
	kept, evicted, err := f.retained(ctx, userID)
	if err != nil {
		return AllRead{}, err
	}
	// The evicted go first, or those that are unread would now outrank the rest and come back.
	if err := f.deleteNotifications(ctx, evicted); err != nil {
		return out, err
	}
	unread := slices.DeleteFunc(kept, func(n notification.Notification) bool { return !n.ReadAt.IsZero() })
	for batch := range slices.Chunk(unread, rowsPerCommit) {
		if err := f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
			for _, listed := range batch {
				n, found, err := findNotification(ctx, tx, userID, listed.ID, now)
				if err != nil {
					return err
				}
				if n, changed := n.Read(now); found && changed {
					tx.Put(n)
				}
			}
			return nil
		}); err != nil {
			return out, err
		}
	}
	out.Count = len(unread)
	if out.Count > 0 {
		f.Warn(ctx, "publish events", f.feeds.Publish(ctx, userID, true, feed.New("notifications.read", out)))
	}
	return out, nil
}

func (f *Feature) trimNotifications(ctx context.Context, trim notification.Trim) error {
	_, evicted, err := f.retained(ctx, trim.UserID)
	if err != nil {
		return err
	}
	if err := f.deleteNotifications(ctx, evicted); err != nil {
		return err
	}
	return f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
		tx.Delete(ctx, trim.Key())
		return nil
	})
}

func (f *Feature) deleteNotifications(ctx context.Context, rows []notification.Notification) error {
	for batch := range slices.Chunk(rows, rowsPerCommit) {
		if err := f.Update(ctx, func(tx *table.Tx, _ wire.Time) error {
			for _, n := range batch {
				tx.Delete(ctx, n.Key())
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
