package onboarding

import (
	"context"

	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Readiness is the evidence for an owner's onboarding.
type Readiness struct {
	Checks      ReadinessChecks   `json:"checks"`
	Ready       bool              `json:"ready" doc:"True when every check is."`
	Environment *environment.View `json:"environment"`
	Device      *device.View      `json:"device"`
}

// ReadinessChecks must all hold before onboarding can be completed.
type ReadinessChecks struct {
	Account              bool `json:"account"`
	HostPlan             bool `json:"hostPlan"`
	EnvironmentPaired    bool `json:"environmentPaired"`
	EnvironmentReachable bool `json:"environmentReachable"`
	WorkspaceSelected    bool `json:"workspaceSelected"`
	ProviderConfigured   bool `json:"providerConfigured"`
	FirstRunCompleted    bool `json:"firstRunCompleted"`
	FirstRunDispatched   bool `json:"firstRunDispatched" doc:"The same as firstRunCompleted."`
	DeviceReady          bool `json:"deviceReady"`
}

func (f *Feature) progress(ctx context.Context, user account.User, now wire.Time) (OnboardingProgress, error) {
	o := user.Onboarding
	r := Readiness{Checks: ReadinessChecks{
		Account:            true,
		HostPlan:           o.NetworkMode != "" && o.Provider.Harness != "" && o.Workspace.Path != "" && (o.NetworkMode != "custom" || o.NetworkURL != ""),
		WorkspaceSelected:  o.Workspace.ProjectID != "",
		ProviderConfigured: o.Provider.InstanceID != "" && o.Provider.Model != "",
		DeviceReady:        o.Device.Mode == "browser_only",
	}}
	c := &r.Checks
	env, _, err := f.machines.Find(ctx, string(o.EnvironmentID))
	if err != nil {
		return OnboardingProgress{}, err
	}
	c.EnvironmentPaired = env.UserID == user.ID && !env.Archived()
	if c.EnvironmentPaired {
		r.Environment = new(env.View(now))
		c.EnvironmentReachable = r.Environment.Status == "reachable" && !r.Environment.Health.LastReachableAt.IsZero()
		c.FirstRunCompleted, err = f.launched(ctx, o)
		if err != nil {
			return OnboardingProgress{}, err
		}
		c.FirstRunDispatched = c.FirstRunCompleted
	}
	d, _, err := device.Records.Find(ctx, f.Table, string(o.Device.DeviceID))
	if err != nil {
		return OnboardingProgress{}, err
	}
	if d.Owner() == user.ID {
		r.Device = new(d.View(now))
		bound := o.FirstThreadID != "" && d.Config.EnvironmentID == o.EnvironmentID && d.Config.ThreadID == o.FirstThreadID
		c.DeviceReady = c.DeviceReady || (bound && !d.Revoked() && !d.LastSeenAt.IsZero() && (o.Device.Mode != "register" || o.Device.CredentialConfirmed))
	}
	r.Ready = c.HostPlan && c.EnvironmentReachable && c.WorkspaceSelected && c.ProviderConfigured && c.FirstRunCompleted && c.DeviceReady
	return OnboardingProgress{Onboarding: o, Readiness: r}, nil
}

// completedLaunch lets onboarding find a thread's launch by key. It is purged with its environment.
type completedLaunch struct {
	EnvironmentID wire.String `json:"environmentId"`
	ThreadID      wire.String `json:"threadId"`
	ProjectID     wire.String `json:"projectId"`
	InstanceID    wire.String `json:"instanceId"`
	Model         wire.String `json:"model"`
}

func (l completedLaunch) Key() table.Key {
	return table.Key{Partition: string(l.EnvironmentID), Sort: "launch#" + protocol.Key(string(l.ThreadID))}
}

func (f *Feature) launched(ctx context.Context, o account.Onboarding) (bool, error) {
	want := completedLaunch{o.EnvironmentID, o.FirstThreadID, o.Workspace.ProjectID, o.Provider.InstanceID, o.Provider.Model}
	stored, _, err := table.Find[completedLaunch](ctx, f.Table, want.Key())
	return stored == want, err
}

func noteLaunches(ctx context.Context, tx *table.Tx, change table.Change[command.Command], _ wire.Time) error {
	c := change.After
	model := change.After.NewThread.ModelSelection
	if c.Status != command.Completed || c.Intent.Type != command.TypePrompt || c.NewThread.ProjectID == "" {
		return nil
	}
	launch := completedLaunch{
		wire.String(c.EnvironmentID),
		c.ThreadID,
		wire.String(c.NewThread.ProjectID),
		wire.String(model.InstanceID),
		wire.String(model.Model),
	}
	_, noted, err := table.Find[completedLaunch](ctx, tx, launch.Key())
	if !noted {
		tx.Put(launch)
	}
	return err
}
