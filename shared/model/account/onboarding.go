package account

import (
	"cmp"
	"slices"
	"strings"

	"agentcontroller/shared/wire"
)

// maxPath bounds a folder's path and an address, in UTF-16 units.
const maxPath = 4096

// Onboarding is how far an owner has come in setting up.
type Onboarding struct {
	Version     int         `json:"version"`
	Status      string      `json:"status" enum:"not_started,in_progress,paused,completed"`
	CurrentStep string      `json:"currentStep" enum:"welcome,host,connect,workspace,device,ready"`
	NetworkMode wire.String `json:"networkMode" doc:"local, lan, tailscale or custom"`
	NetworkURL  wire.String `json:"networkUrl"`
	Provider    struct {
		Harness    wire.String `json:"harness"`
		InstanceID wire.String `json:"instanceId"`
		Model      wire.String `json:"model"`
	} `json:"provider"`
	Workspace struct {
		Path      wire.String `json:"path"`
		Title     wire.String `json:"title"`
		ProjectID wire.String `json:"projectId"`
	} `json:"workspace"`
	EnvironmentID wire.String `json:"environmentId"`
	FirstThreadID wire.String `json:"firstThreadId"`
	Device        struct {
		Mode                wire.String `json:"mode" doc:"existing, claim, register or browser_only"`
		DeviceID            wire.String `json:"deviceId"`
		CredentialConfirmed bool        `json:"credentialConfirmed"`
	} `json:"device"`
	StartedAt   wire.Time `json:"startedAt" nullable:"true"`
	PausedAt    wire.Time `json:"pausedAt" nullable:"true"`
	CompletedAt wire.Time `json:"completedAt" nullable:"true"`
	UpdatedAt   wire.Time `json:"updatedAt" nullable:"true"`
}

// Completed reports whether the owner has finished setting up.
func (o Onboarding) Completed() bool { return o.Status == "completed" }

// OnboardingPatch changes the fields that it names. A bad status or step is ignored, and another bad value clears its field.
type OnboardingPatch struct {
	Status      wire.String `json:"status,omitempty"`
	CurrentStep wire.String `json:"currentStep,omitempty"`
	NetworkMode textPatch   `json:"networkMode,omitempty"`
	NetworkURL  textPatch   `json:"networkUrl,omitempty"`
	Provider    struct {
		Harness    textPatch `json:"harness,omitempty"`
		InstanceID textPatch `json:"instanceId,omitempty"`
		Model      textPatch `json:"model,omitempty"`
	} `json:"provider,omitempty"`
	Workspace struct {
		Path      textPatch `json:"path,omitempty"`
		Title     textPatch `json:"title,omitempty"`
		ProjectID textPatch `json:"projectId,omitempty"`
	} `json:"workspace,omitempty"`
	EnvironmentID textPatch `json:"environmentId,omitempty"`
	FirstThreadID textPatch `json:"firstThreadId,omitempty"`
	Device        struct {
		Mode                textPatch        `json:"mode,omitempty"`
		DeviceID            textPatch        `json:"deviceId,omitempty"`
		CredentialConfirmed wire.Patch[bool] `json:"credentialConfirmed,omitempty"`
	} `json:"device,omitempty"`
}

type textPatch = wire.Patch[wire.String]

// Apply merges a patch. It refuses only text that is too long.
func (o Onboarding) Apply(p OnboardingPatch, now wire.Time) (_ Onboarding, err error) {
	set := func(name string, field *wire.String, patch textPatch, limit int) {
		if patch.Set && err == nil {
			*field = patch.Value
			err = wire.Limit(name, string(patch.Value), limit)
		}
	}
	set("networkUrl", &o.NetworkURL, p.NetworkURL, maxPath)
	set("provider.harness", &o.Provider.Harness, p.Provider.Harness, wire.MaxID)
	set("provider.instanceId", &o.Provider.InstanceID, p.Provider.InstanceID, wire.MaxID)
	set("provider.model", &o.Provider.Model, p.Provider.Model, wire.MaxID)
	set("workspace.path", &o.Workspace.Path, p.Workspace.Path, maxPath)
	set("workspace.title", &o.Workspace.Title, p.Workspace.Title, wire.MaxLabel)
	set("workspace.projectId", &o.Workspace.ProjectID, p.Workspace.ProjectID, wire.MaxID)
	set("environmentId", &o.EnvironmentID, p.EnvironmentID, wire.MaxID)
	set("firstThreadId", &o.FirstThreadID, p.FirstThreadID, wire.MaxID)
	set("device.deviceId", &o.Device.DeviceID, p.Device.DeviceID, wire.MaxID)
	if p.NetworkMode.Set {
		o.NetworkMode = among(p.NetworkMode.Value, "local", "lan", "tailscale", "custom")
	}
	if p.Device.Mode.Set {
		o.Device.Mode = among(p.Device.Mode.Value, "existing", "claim", "register", "browser_only")
	}
	if p.Device.CredentialConfirmed.Set {
		o.Device.CredentialConfirmed = p.Device.CredentialConfirmed.Value
	}
	o.CurrentStep = among(p.CurrentStep, "welcome", "host", "connect", "workspace", "device", "ready").Or(o.CurrentStep)
	o.Status = among(p.Status, "not_started", "in_progress", "paused", "completed").Or(o.Status)
	return o.stamp(now), err
}

// stamp makes the times fit the status. A repeat moves only updatedAt.
func (o Onboarding) stamp(now wire.Time) Onboarding {
	since := func(earlier wire.Time, holds bool) wire.Time {
		if !holds {
			return wire.Time{}
		}
		return cmp.Or(earlier, now)
	}
	o.StartedAt = cmp.Or(o.StartedAt, since(now, o.Status != "not_started"))
	o.PausedAt = since(o.PausedAt, o.Status == "paused")
	o.CompletedAt = since(o.CompletedAt, o.Completed())
	o.UpdatedAt = now
	if o.Completed() {
		o.CurrentStep = "ready"
	}
	return o
}

// among returns the allowed value that was given in any case, or none.
func among(given wire.String, allowed ...string) wire.String {
	if value := strings.ToLower(string(given)); slices.Contains(allowed, value) {
		return wire.String(value)
	}
	return ""
}
