package onboarding

import (
	"cmp"
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// OnboardingProgress is what an owner has said about setting up, and what bears it out.
type OnboardingProgress struct { //nolint:revive // the API's schema has this name
	Onboarding account.Onboarding `json:"onboarding"`
	Readiness  Readiness          `json:"readiness"`
}

// Get reads an account's progress.
func (f *Feature) Get(ctx context.Context, userID string) (OnboardingProgress, error) {
	user, err := accounts.ReadUser(ctx, f.Table, userID)
	if err != nil {
		return OnboardingProgress{}, err
	}
	return f.progress(ctx, user, f.Now())
}

// Save merges a patch. Only what it changes needs proof, so that removing a machine or a device locks nobody out.
func (f *Feature) Save(ctx context.Context, userID string, patch account.OnboardingPatch) (out OnboardingProgress, err error) {
	err = f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		user, err := accounts.ReadUser(ctx, tx, userID)
		if err != nil {
			return err
		}
		before := user.Onboarding
		user.Onboarding, err = before.Apply(patch, now)
		if err == nil {
			out, err = f.progress(ctx, user, now)
		}
		switch after := user.Onboarding; {
		case err != nil:
			return err
		case out.Readiness.Environment == nil && cmp.Or(after.EnvironmentID, before.EnvironmentID) != before.EnvironmentID:
			return fault.Missing(environment.Records.Noun)
		case out.Readiness.Device == nil && cmp.Or(after.Device.DeviceID, before.Device.DeviceID) != before.Device.DeviceID:
			return fault.Missing(device.Records.Noun)
		case after.Completed() && !before.Completed() && !out.Readiness.Ready:
			return fault.New(fault.Conflict, "onboarding_incomplete", "Setting up is not finished. Do the steps whose checks are false.").
				With("readiness", out.Readiness)
		}
		tx.Put(user)
		return nil
	})
	return out, err
}

// Release takes an environment that is being archived out of its owner's onboarding.
func Release(ctx context.Context, tx *table.Tx, env environment.Environment, now wire.Time) (bool, error) {
	user, err := accounts.ReadUser(ctx, tx, env.UserID)
	o := &user.Onboarding
	if string(o.EnvironmentID) != env.ID {
		return false, err
	}
	o.EnvironmentID = ""
	o.FirstThreadID = ""
	o.Workspace.ProjectID = ""
	o.UpdatedAt = now
	tx.Put(user)
	return true, nil
}
