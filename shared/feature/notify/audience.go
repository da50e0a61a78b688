package notify

import (
	"context"
	"encoding/json"

	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

var targetNouns = map[notification.Channel]string{notification.Push: "push subscription", notification.Webhook: "webhook"}

func readAudience(ctx context.Context, from table.Reader, userID string) (notification.Audience, error) {
	unset := notification.NewAudience(userID)
	audience, found, err := table.Find[notification.Audience](ctx, from, unset.Key())
	if !found {
		return unset, err
	}
	return audience, nil
}

// Preferences reads what an owner wants pushed.
func (f *Feature) Preferences(ctx context.Context, userID string) (notification.Preferences, error) {
	audience, err := readAudience(ctx, f.Table, userID)
	return audience.Preferences, err
}

// SetPreferences changes the fields that the patch has.
func (f *Feature) SetPreferences(ctx context.Context, by audit.Actor, patch notification.PreferencesPatch) (set notification.Preferences, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		audience, err := readAudience(ctx, tx, by.UserID)
		if err != nil {
			return err
		}
		set, err = audience.Preferences.Apply(patch)
		audience.Preferences = set
		tx.Put(audience, audit.New(by, "notification_preferences.updated", by.UserID, map[string]any{"level": set.Level, "muted": set.Muted}, now))
		return err
	})
	return set, err
}

// revokeTarget ends the target with this id or endpoint hash. A repeat changes nothing.
func (f *Feature) revokeTarget(
	ctx context.Context,
	by audit.Actor,
	channel notification.Channel,
	name string,
) (revoked notification.Target, duplicate bool, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		audience, err := readAudience(ctx, tx, by.UserID)
		if err != nil {
			return err
		}
		target := audience.Find(channel, name)
		if target == nil {
			return fault.Missing(targetNouns[channel])
		}
		duplicate = !target.Revoke(now)
		if !duplicate {
			tx.Put(audience, audit.New(by, string(channel)+".revoked", target.ID, nil, now))
		}
		revoked = *target
		return nil
	})
	return revoked, duplicate, err
}

func (f *Feature) sealTarget(ctx context.Context, userID string, address any) (string, error) {
	plain, err := wire.Encode(address)
	if err != nil {
		return "", err
	}
	return f.Seal.Close(ctx, string(plain), "notification target of "+userID)
}

func (f *Feature) openTarget(ctx context.Context, userID string, target notification.Target, address any) error {
	plain, err := f.Seal.Open(ctx, target.Sealed, "notification target of "+userID)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(plain), address)
}

func (f *Feature) deliveries(ctx context.Context, rows table.Query, page core.PageRequest) (core.Page[notification.DeliveryView], error) {
	return core.List(ctx, f.Table, rows, page, func(d notification.Delivery) (*notification.DeliveryView, error) {
		if !f.Clock.Now().Before(d.Expiry()) {
			return nil, nil
		}
		return &d.DeliveryView, nil
	})
}
