package app

import (
	"context"

	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/thread"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// notifyChanges raises and dismisses notifications in the commit of their cause, which makes it once per cause.
func (a *App) notifyChanges(ctx context.Context, tx *table.Tx, now wire.Time) error {
	n := notifier{App: a, tx: tx, now: now}
	if err := onChanges(ctx, tx, n.commandChanged); err != nil {
		return err
	}
	if err := onChanges(ctx, tx, n.rowChanged); err != nil {
		return err
	}
	if err := onChanges(ctx, tx, n.environmentChanged); err != nil {
		return err
	}
	if err := onChanges(ctx, tx, n.tokenChanged); err != nil {
		return err
	}
	if err := onChanges(ctx, tx, n.deviceChanged); err != nil {
		return err
	}
	return onChanges(ctx, tx, n.connectorChanged)
}

func onChanges[T table.Record](ctx context.Context, tx *table.Tx, react func(context.Context, table.Change[T]) error) error {
	for _, change := range table.Changes[T](tx) {
		if err := react(ctx, change); err != nil {
			return err
		}
	}
	return nil
}

// notifier adds notifications to one commit.
type notifier struct {
	*App
	tx  *table.Tx
	now wire.Time
}

func (n notifier) commandChanged(ctx context.Context, change table.Change[command.Command]) error {
	c := change.After
	was := command.Status("")
	if change.Existed {
		was = change.Before().Status
	}
	event := notification.Event{Kind: notification.HoldRaised, EnvironmentID: wire.String(c.EnvironmentID), ThreadID: c.ThreadID, CommandID: wire.String(c.ID)}
	hold := notification.Cause{UserID: c.UserID, Name: c.ID}
	switch {
	case was == c.Status:
		return nil
	case c.Status == command.Held:
		event.InboxKey = holdKey(c)
		return n.raiseFor(ctx, hold, event)
	case was == command.Held:
		if err := n.settle(ctx, hold); err != nil {
			return err
		}
	}
	switch {
	case c.Status.Final() && c.Intent.Method() == protocol.MethodPrompt:
		return n.promptEnded(ctx, c, event)
	case change.Existed && c.WentAmiss(): // one that failed as it was made got that as its reply
		event.Kind = notification.CommandFailed
		_, err := n.raise(ctx, c.UserID, event)
		return err
	}
	return nil
}

func (n notifier) rowChanged(ctx context.Context, change table.Change[thread.Row]) error {
	row := change.After
	if row.Record.Thread != nil {
		return n.threadChanged(ctx, change)
	}
	if row.Record.Kind != protocol.KindBlocker {
		return nil
	}
	cause := notification.Cause{UserID: row.UserID, Name: row.EnvironmentID + "#" + row.Record.Key}
	if !row.Open() {
		return n.settle(ctx, cause)
	}
	event := notification.Event{
		Kind: notification.ApprovalRequired, EnvironmentID: wire.String(row.EnvironmentID), ThreadID: wire.String(row.Record.Blocker.ThreadID), InboxKey: row.Record.Key,
		Plan: row.Record.Blocker.RequestKind == protocol.RequestPlan,
	}
	if row.Record.Blocker.Kind == protocol.BlockerQuestion {
		event.Kind = notification.InputRequired
	}
	return n.raiseFor(ctx, cause, event)
}

func (n notifier) tokenChanged(ctx context.Context, change table.Change[account.Token]) error {
	if change.Existed {
		return nil
	}
	token := change.After
	if expected, err := n.comesWithAccount(ctx, token); expected || err != nil {
		return err
	}
	return n.credentialCreated(ctx, token.UserID, token.ID)
}

func (n notifier) deviceChanged(ctx context.Context, change table.Change[device.Device]) error {
	if d := change.After; d.UserID != "" && d.UserID != change.Before().UserID {
		return n.credentialCreated(ctx, d.UserID, d.ID)
	}
	return nil
}

func (n notifier) connectorChanged(ctx context.Context, change table.Change[environment.Connector]) error {
	if change.Existed {
		return nil
	}
	return n.credentialCreated(ctx, change.After.UserID, change.After.ID)
}

func (n notifier) credentialCreated(ctx context.Context, userID, id string) error {
	_, err := n.raise(ctx, userID, notification.Event{Kind: notification.CredentialCreated, CredentialID: id})
	return err
}

// raise adds a notification, and a delivery to each of its owner's targets.
func (n notifier) raise(ctx context.Context, userID string, event notification.Event) (notification.Notification, error) {
	audience, err := readAudience(ctx, n.Table, userID)
	if err != nil {
		return notification.Notification{}, err
	}
	return n.raiseTo(ctx, userID, event, audience.Targets)
}

func (n notifier) raiseTo(ctx context.Context, userID string, event notification.Event, targets []notification.Target) (notification.Notification, error) {
	latest, err := n.latest(ctx, userID)
	if err != nil {
		return notification.Notification{}, err
	}
	raised := latest.Raise(event, n.now)
	n.tx.Put(raised, latest)
	n.emit(n.tx, userID, feed.New("notification.created", raised.View))
	for _, target := range targets {
		if target.Live() {
			n.putWork(n.tx, raised.DeliveryTo(target))
		}
	}
	if trim, due := latest.Trim(n.now); due {
		n.tx.Put(trim)
	}
	return raised, nil
}

func (n notifier) latest(ctx context.Context, userID string) (notification.Latest, error) {

	key := notification.Latest{UserID: userID}.Key()
	n.tx.AwaitTurn(ctx, key)
	latest, _, err := table.Find[notification.Latest](ctx, n.tx, key)
	latest.UserID = userID
	return latest, err
}

// raiseFor raises a notification that settle will dismiss, unless the cause has one.
func (n notifier) raiseFor(ctx context.Context, cause notification.Cause, event notification.Event) error {
	if _, raised, err := table.Find[notification.Cause](ctx, n.tx, cause.Key()); raised || err != nil {
		return err
	}
	raised, err := n.raise(ctx, cause.UserID, event)
	cause.NotificationID = raised.ID
	cause.ExpiresAt = wire.At(raised.Expiry())
	n.tx.Put(cause)
	return err
}

func (n notifier) settle(ctx context.Context, cause notification.Cause) error {
	cause, found, err := table.Find[notification.Cause](ctx, n.tx, cause.Key())
	if !found {
		return err
	}
	n.tx.Delete(ctx, cause.Key())
	raised, found, err := findNotification(ctx, n.tx, cause.UserID, cause.NotificationID, n.now)
	if dismissed, changed := raised.Dismiss(n.now); found && changed {
		n.putNotification(n.tx, dismissed)
	}
	return err
}
