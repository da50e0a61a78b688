package app

import (
	"context"

	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/control"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// plan is what an account is held to, or nil while billing is not enforced.
func (a *App) plan(ctx context.Context, userID string) (*billing.Entitlements, error) {
	if !a.Settings.BillingEnforced {
		return nil, nil
	}
	stored, err := readSubscription(ctx, a.Table, userID)
	return new(stored.Entitlements()), err
}

// checkPlan applies a check, unless billing is not enforced.
func (a *App) checkPlan(ctx context.Context, userID string, check func(billing.Entitlements) error) error {
	plan, err := a.plan(ctx, userID)
	if plan == nil || err != nil {
		return err
	}
	return check(*plan)
}

// holdToPlans refuses a commit that adds to an account what its plan has no room for, whichever use case made it.
// What an account has already it keeps, on any plan.
func (a *App) holdToPlans(ctx context.Context, tx *table.Tx, _ wire.Time) (err error) {
	if !a.Settings.BillingEnforced {
		return nil
	}
	take := func(added bool, userID string, resource billing.Resource) {
		if added && err == nil {
			err = a.takeRoom(ctx, tx, userID, resource)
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

func (a *App) takeRoom(ctx context.Context, tx *table.Tx, userID string, resource billing.Resource) error {
	// It is read before the count, so whoever takes a place after that makes this commit conflict.
	stored, err := readSubscription(ctx, tx, userID)
	if err != nil {
		return err
	}
	tx.Put(stored)
	return a.checkRoomIn(ctx, stored, resource)
}

// checkRoom refuses early what holdToPlans would refuse, before someone spends a code or a token on it.
func (a *App) checkRoom(ctx context.Context, userID string, resource billing.Resource) error {
	if !a.Settings.BillingEnforced {
		return nil
	}
	stored, err := readSubscription(ctx, a.Table, userID)
	if err != nil {
		return err
	}
	return a.checkRoomIn(ctx, stored, resource)
}

func (a *App) checkRoomIn(ctx context.Context, stored billing.Account, resource billing.Resource) error {
	plan := stored.Entitlements()
	if plan.Limits.Of(resource) == nil {
		return nil
	}
	current, err := a.used(ctx, stored.UserID, resource)
	if err != nil {
		return err
	}
	return plan.CheckRoom(resource, current)
}

// used is exact up to far more than any limit.
func (a *App) used(ctx context.Context, userID string, resource billing.Resource) (int, error) {
	switch resource {
	case billing.Devices:
		entries, err := a.Table.Query(ctx, table.Query{Partition: devices.listName(userID), Limit: MaxPageLimit})
		if entries.Next == "" || err != nil {
			return len(entries.Items), err
		}
		fleet, err := a.countDevices(ctx, userID)
		return max(fleet.Devices, len(entries.Items)), err
	case billing.Environments:
		active, _, err := a.activeEnvironments(ctx, userID, MaxPageLimit)
		return len(active), err
	default:
		return a.countMacros(ctx, userID)
	}
}

func (a *App) countMacros(ctx context.Context, userID string) (int, error) {
	saved, err := readLibrary(ctx, a.Table, userID)
	if err != nil {
		return 0, err
	}
	types, err := listOwned(ctx, a, actions, userID, PageRequest{Limit: control.MaxActions}, func(s control.SavedAction) (string, error) { return s.Type, nil })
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

// retention is for how many days an account's next upload is kept. Nil is for ever.
func (a *App) retention(ctx context.Context, userID string) (*int, error) {
	owner, err := readUser(ctx, a.Table, userID)
	if err != nil {
		return nil, err
	}
	plan, err := a.plan(ctx, userID)
	if err != nil {
		return nil, err
	}
	if plan == nil {
		return owner.Privacy.MediaRetentionDays, nil
	}
	return plan.Retention(owner.Privacy.MediaRetentionDays), nil
}
