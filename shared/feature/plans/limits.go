package plans

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/feature/controls"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// holdToPlans refuses a commit that adds to an account what its plan has no room for, whichever use case made it.
// What an account has already it keeps, on any plan.
func (f *Feature) holdToPlans(ctx context.Context, tx *table.Tx, _ wire.Time) (err error) {
	if !f.Settings.BillingEnforced {
		return nil
	}
	take := func(added bool, userID string, resource billing.Resource) {
		if added && err == nil {
			err = f.takeRoom(ctx, tx, userID, resource)
		}
	}
	for _, c := range table.Changes[device.Device](tx) {
		take(c.After.UserID != "" && c.After.UserID != c.Before().UserID, c.After.UserID, billing.Devices)
	}
	for _, c := range table.Changes[environment.Environment](tx) {
		take(!c.After.Archived() && (!c.Existed || c.Before().Archived()), c.After.UserID, billing.Environments)
	}
	for _, c := range table.Changes[control.SavedMacro](tx) {
		take(!c.Existed, c.After.UserID, billing.Macros)
	}
	for _, c := range table.Changes[control.SavedAction](tx) {
		take(c.After.Type == control.TypeMacro && c.Before().Type != control.TypeMacro, c.After.UserID, billing.Macros)
	}
	return err
}

func (f *Feature) takeRoom(ctx context.Context, tx *table.Tx, userID string, resource billing.Resource) error {
	// It is read before the count, so whoever takes a place after that makes this commit conflict.
	stored, err := accounts.ReadSubscription(ctx, tx, userID)
	if err != nil {
		return err
	}
	tx.Put(stored)
	return f.checkRoomIn(ctx, stored, resource)
}

func (f *Feature) checkRoomIn(ctx context.Context, stored billing.Account, resource billing.Resource) error {
	plan := stored.Entitlements()
	if plan.Limits.Of(resource) == nil {
		return nil
	}
	current, err := f.used(ctx, stored.UserID, resource)
	if err != nil {
		return err
	}
	return plan.CheckRoom(resource, current)
}

// used is exact up to far more than any limit.
func (f *Feature) used(ctx context.Context, userID string, resource billing.Resource) (int, error) {
	switch resource {
	case billing.Devices:
		entries, err := f.Table.Query(ctx, table.Query{Partition: device.Records.ListName(userID), Limit: core.MaxPageLimit})
		if entries.Next == "" || err != nil {
			return len(entries.Items), err
		}
		fleet, err := f.devices.Count(ctx, userID)
		return max(fleet.Devices, len(entries.Items)), err
	case billing.Environments:
		active, _, err := f.machines.Active(ctx, userID, core.MaxPageLimit)
		return len(active), err
	default:
		return f.countMacros(ctx, userID)
	}
}

func (f *Feature) countMacros(ctx context.Context, userID string) (int, error) {
	saved, err := controls.ReadLibrary(ctx, f.Table, userID)
	if err != nil {
		return 0, err
	}
	types, err := core.ListOwned(
		ctx,
		f.Table,
		control.Actions,
		userID,
		core.PageRequest{Limit: control.MaxActions},
		func(s control.SavedAction) (string, error) { return s.Type, nil },
	)
	if err != nil {
		return 0, err
	}
	for _, kind := range types.Items {
		if kind == control.TypeMacro {
			saved.Macros++
		}
	}
	return saved.Macros, nil
}
