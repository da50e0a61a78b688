package notify

import (
	"context"

	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// RaiseNewCredential tells an owner of a new token, device or connector.
func (f *Feature) RaiseNewCredential(ctx context.Context, tx *table.Tx, userID, id string, now wire.Time) error {
	_, err := f.Raise(ctx, tx, userID, notification.Event{Kind: notification.CredentialCreated, CredentialID: id}, now)
	return err
}

// Raise adds a notification to the commit of its cause, which makes it once per cause, and a delivery to each of its owner's targets.
func (f *Feature) Raise(ctx context.Context, tx *table.Tx, userID string, event notification.Event, now wire.Time) (notification.Notification, error) {
	audience, err := readAudience(ctx, f.Table, userID)
	if err != nil {
		return notification.Notification{}, err
	}
	return f.raiseTo(ctx, tx, userID, event, audience.Targets, now)
}

func (f *Feature) raiseTo(
	ctx context.Context,
	tx *table.Tx,
	userID string,
	event notification.Event,
	targets []notification.Target,
	now wire.Time,
) (notification.Notification, error) {
	latest, err := readLatest(ctx, tx, userID)
	if err != nil {
		return notification.Notification{}, err
	}
	raised := latest.Raise(event, now)
	tx.Put(raised, latest)
	f.feeds.Emit(tx, userID, feed.New("notification.created", raised.View))
	for _, target := range targets {
		if target.Live() {
			f.PutWork(tx, raised.DeliveryTo(target))
		}
	}
	if trim, due := latest.Trim(now); due {
		tx.Put(trim)
	}
	return raised, nil
}

func readLatest(ctx context.Context, tx *table.Tx, userID string) (notification.Latest, error) {
	key := notification.Latest{UserID: userID}.Key()
	tx.AwaitTurn(ctx, key)
	latest, _, err := table.Find[notification.Latest](ctx, tx, key)
	latest.UserID = userID
	return latest, err
}

// RaiseFor raises a notification that settle will dismiss, unless the cause has one.
func (f *Feature) RaiseFor(ctx context.Context, tx *table.Tx, cause notification.Cause, event notification.Event, now wire.Time) error {
	if _, raised, err := table.Find[notification.Cause](ctx, tx, cause.Key()); raised || err != nil {
		return err
	}
	raised, err := f.Raise(ctx, tx, cause.UserID, event, now)
	cause.NotificationID = raised.ID
	cause.ExpiresAt = wire.At(raised.Expiry())
	tx.Put(cause)
	return err
}

// Settle dismisses the notification of a cause that waits no longer.
func (f *Feature) Settle(ctx context.Context, tx *table.Tx, cause notification.Cause, now wire.Time) error {
	cause, found, err := table.Find[notification.Cause](ctx, tx, cause.Key())
	if !found {
		return err
	}
	tx.Delete(ctx, cause.Key())
	raised, found, err := findNotification(ctx, tx, cause.UserID, cause.NotificationID, now)
	if dismissed, changed := raised.Dismiss(now); found && changed {
		f.putNotification(tx, dismissed)
	}
	return err
}
