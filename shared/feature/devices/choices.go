package devices

import (
	"context"
	"slices"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// maxEnvironmentChoices is how many rows firmware keeps.
const maxEnvironmentChoices = 8

// EnvironmentChoices is a device's picker.
type EnvironmentChoices struct {
	EnvironmentID wire.String          `json:"environmentId"`
	Environments  []environment.Choice `json:"environments"`
	Truncated     bool                 `json:"environmentsTruncated"`
}

// EnvironmentChoices lists the oldest environments, and always the one that the device is set to.
func (f *Feature) EnvironmentChoices(ctx context.Context, d device.Device) (EnvironmentChoices, error) {
	listed, more, err := f.machines.Active(ctx, d.UserID, maxEnvironmentChoices)
	if err != nil {
		return EnvironmentChoices{}, err
	}
	isSelected := func(env environment.Environment) bool { return env.ID == string(d.Config.EnvironmentID) }
	if more && !slices.ContainsFunc(listed, isSelected) {
		selected, found, err := f.machines.Find(ctx, string(d.Config.EnvironmentID))
		if err != nil {
			return EnvironmentChoices{}, err
		}
		if found && !selected.Archived() {
			listed = append(listed[:min(len(listed), maxEnvironmentChoices-1)], selected)
		}
	}
	out := EnvironmentChoices{EnvironmentID: d.Config.EnvironmentID, Environments: []environment.Choice{}, Truncated: more}
	for _, env := range listed {
		known, err := machines.StoredCatalogue(ctx, f.Table, env)
		if err != nil {
			return out, err
		}
		out.Environments = append(out.Environments, env.Choice(known.Harnesses(), isSelected(env), f.Now()))
	}
	return out, nil
}

// ChooseEnvironment sets a device to one of its owner's environments. Choosing the same one again changes nothing.
func (f *Feature) ChooseEnvironment(ctx context.Context, caller core.Caller, id string) (device.View, error) {
	return f.Change(ctx, caller.UserID, caller.Device.ID, func(tx *table.Tx, d *device.Device, now wire.Time) error {
		env, err := environment.Records.Owned(ctx, tx, caller.UserID, id)
		if err == nil && string(d.Config.EnvironmentID) != id {
			tx.Guard(env.Key()) // against its being archived meanwhile
			f.bind(tx, caller.Actor, d, id, now)
		}
		return err
	})
}

// bind also clears the project and the thread, which mean nothing in another environment.
func (f *Feature) bind(tx *table.Tx, by audit.Actor, d *device.Device, environmentID string, now wire.Time) {
	d.Config.EnvironmentID = wire.String(environmentID)
	d.Config.ProjectID = ""
	d.Config.ThreadID = ""
	d.UpdatedAt = now
	tx.Put(d, audit.New(by, "device.config_updated", d.ID, map[string]any{"environmentId": d.Config.EnvironmentID}, now))
	f.machines.RefreshDevices(tx, d.UserID, feed.Audience{DeviceID: d.ID})
}
