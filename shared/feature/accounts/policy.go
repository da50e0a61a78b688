package accounts

import (
	"context"

	"agentcontroller/shared/core"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/platform/table"
)

// Profile is what the caller may ask for.
func (f *Feature) Profile(ctx context.Context, caller core.Caller) (policy.Profile, error) {
	id := policy.PowerProfile
	if caller.Device != nil {
		id = caller.Device.Profile
	}
	profile, _, err := f.FindProfile(ctx, caller.UserID, id)
	return profile, err
}

// FindProfile returns the read-only profile when there is none by that id.
func (f *Feature) FindProfile(ctx context.Context, userID, id string) (policy.Profile, bool, error) {
	profile, builtIn := policy.BuiltIn(id)
	if builtIn {
		return profile, true, nil
	}
	custom, found, err := table.Find[device.CustomProfile](ctx, f.Table, device.ProfileKey(userID, id))
	if found {
		profile = custom.Profile
	}
	return profile, found, err
}

// PolicyContext is all that policy needs to know about a caller.
func (f *Feature) PolicyContext(ctx context.Context, caller core.Caller) (policy.Context, error) {
	profile, err := f.Profile(ctx, caller)
	if err != nil {
		return policy.Context{}, err
	}
	plan, err := f.Plan(ctx, caller.UserID)
	if err != nil {
		return policy.Context{}, err
	}
	context := policy.Context{Profile: profile, Network: caller.Network, AllowedHours: f.Settings.AllowedHours, Now: f.Clock.Now()}
	if plan != nil {
		context.Tier = plan.Tier
	}
	return context, nil
}

// ReadSubscription gives an account that has none the free one.
func ReadSubscription(ctx context.Context, from table.Reader, userID string) (billing.Account, error) {
	stored, found, err := table.Find[billing.Account](ctx, from, billing.NewAccount(userID).Key())
	if !found {
		return billing.NewAccount(userID), err
	}
	return stored, nil
}

// Plan is what an account is held to, or nil while billing is not enforced.
func (f *Feature) Plan(ctx context.Context, userID string) (*billing.Entitlements, error) {
	if !f.Settings.BillingEnforced {
		return nil, nil
	}
	stored, err := ReadSubscription(ctx, f.Table, userID)
	return new(stored.Entitlements()), err
}

// CheckPlan applies a check, unless billing is not enforced.
func (f *Feature) CheckPlan(ctx context.Context, userID string, check func(billing.Entitlements) error) error {
	plan, err := f.Plan(ctx, userID)
	if plan == nil || err != nil {
		return err
	}
	return check(*plan)
}
