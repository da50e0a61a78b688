package rollout

import (
	"slices"
	"time"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/wire"
)

const (
	ownerOverride = "owner_override"
	timedOut      = "update_timed_out"
)

// Target is what is known of a device or a connector.
type Target struct {
	// Gone is true when it has been revoked, deleted or handed on.
	Gone           bool
	Label, Version string
	Protocol       int
	Capabilities   []string
	// The rest is a device's. ReleaseID is that of the rollout's goal for its model, if there is one.
	Model, ReleaseID string
	Policy           device.FirmwarePolicy
}

// Step returns an assignment, and its device's policy, as they should be now. A second step changes nothing.
func (r Rollout) Step(a Row, t Target, now wire.Time) (Row, device.FirmwarePolicy) {
	if a.Goal != r.Goal() {
		a.Goal = r.Goal()
		a.OfferedAt = wire.Time{}
		a.Status = ""
	}
	was := a.Status
	p := t.Policy
	a.Status, a.ReasonCode = r.judge(a, t, now)
	if !t.Gone {
		a.TargetLabel = t.Label
		a.ObservedVersion = wire.String(t.Version)
	}
	if a.Status != was {
		a.Progress = nil
		a.TimesOutAt = wire.Time{}
		a.CompletedAt = wire.Time{}
		// A device that never left the earlier version keeps its reason through a rollback.
		if a.Status != Reverted {
			a.Detail = ""
		}
		if slices.Contains([]Status{r.arrived(), Failed, Skipped, Dropped}, a.Status) {
			a.CompletedAt = now
		}
	}
	if a.Status == RollbackQueued {
		a.TimesOutAt = wire.Time{}
		if r.stillInstalls(p, now) {
			a.TimesOutAt = r.deadline(p)
		}
	}
	switch {
	case a.Status == r.queued() && !r.Offers(p):
		p = r.pin(p)
		a.Attempts++
		a.OfferedAt = now
		a.PreviousDesiredVersion = p.RolloutPin.PreviousVersion
	case a.Status == InProgress:
		a.Progress = p.UpdateProgress
		a.TimesOutAt = r.deadline(p)
	case a.Status == Failed && was != Failed:
		if a.ReasonCode == timedOut {
			p.LastUpdateStatus = "failed"
			p.LastUpdateError = "The controller went silent in the middle of the update."
			p.FailedVersion = wire.String(a.Goal)
		}
		a.Retries = r.Retries
		a.Detail = p.LastUpdateError
	case a.Status == r.arrived():
		a.Progress = new(100)
	}
	if p.PinnedBy(r.ID) && a.Status != r.queued() && a.Status != InProgress {
		p = p.WithoutRolloutPin()
		if a.Status == r.arrived() {
			p.DesiredVersion = "" // the earlier pin would undo the update
		}
	}
	a.Pinned = p.PinnedBy(r.ID)
	return a, p
}

func (r Rollout) judge(a Row, t Target, now wire.Time) (Status, wire.String) {
	p := t.Policy
	leaving := r.stillInstalls(p, now)
	atGoal := firmware.Same(t.Version, a.Goal) && !leaving
	offered := !a.OfferedAt.IsZero()
	refused := offered && firmware.Same(p.FailedVersion, a.Goal)
	updating := offered && p.Updating() && firmware.Same(p.TargetVersion, a.Goal) && a.OfferedAt.Reached(p.LastUpdateAt)
	retried := a.Status == Failed && a.Retries < r.Retries
	// A device may boot an update and then reject it, or finish one that has been called back.
	relapsed := !atGoal && (refused || leaving || (r.backwards() && firmware.Same(t.Version, r.TargetVersion)))
	switch hindrance := r.hindrance(t); {
	case r.State == Cancelled && a.Status == Blocked:
		return Dropped, ""
	case !r.Open() && slices.Contains([]Status{r.arrived(), Failed, Skipped, Blocked}, a.Status):
		return a.Status, a.ReasonCode
	case !r.Open():
		return Dropped, ""
	case t.Gone:
		return Skipped, "target_removed"
	case a.Status == r.arrived() && !relapsed:
		return a.Status, "" // whatever moves it on from here is not this rollout's to undo
	case !atGoal && (a.ReasonCode == ownerOverride || (a.Pinned && !p.PinnedBy(r.ID))):
		return Skipped, ownerOverride
	case r.Cohort.Type == Percentage && !r.Fits(t):
		return Skipped, hindrance
	case hindrance != "":
		return Blocked, hindrance
	case atGoal:
		return r.arrived(), ""
	case firmware.Newer(t.Version, r.TargetVersion) && firmware.Newer(t.Version, a.Goal):
		return Skipped, "newer_version_installed"
	case r.TargetKind == Connector:
		return AwaitingOperator, "connector_update_requires_local_cli"
	case a.Status == Failed && !retried:
		return Failed, a.ReasonCode
	case refused && !retried:
		return Failed, "device_reported_failure"
	case updating && !retried && r.deadline(p).Reached(now):
		return Failed, timedOut
	case updating && !retried:
		return InProgress, ""
	case p.RolloutPin != nil && !p.PinnedBy(r.ID):
		return Blocked, "other_rollout_active"
	case r.State == Paused && !retried && !r.Offers(p):
		return Blocked, "rollout_paused"
	default:
		return r.queued(), ""
	}
}

// stillInstalls reports a device that is about to run the version which a rollback has called back.
func (r Rollout) stillInstalls(p device.FirmwarePolicy, now wire.Time) bool {
	return r.backwards() && p.Updating() && firmware.Same(p.TargetVersion, r.TargetVersion) && !r.deadline(p).Reached(now)
}

func (r Rollout) hindrance(t Target) wire.String {
	switch {
	case t.Protocol < r.MinimumProtocolVersion:
		return "protocol_version_too_old"
	case slices.ContainsFunc(r.RequiredCapabilities, func(name string) bool { return !slices.Contains(t.Capabilities, name) }):
		return "required_capability_missing"
	case r.TargetKind == Connector:
		return ""
	case t.Model == "":
		return "hardware_model_unknown"
	case t.ReleaseID == "":
		return "compatible_release_missing"
	case !r.Fits(t), !r.backwards() && t.ReleaseID != string(r.ReleaseID):
		return "release_identity_mismatch"
	}
	return ""
}

func (r Rollout) pin(p device.FirmwarePolicy) device.FirmwarePolicy {
	p = p.WithoutRolloutPin()
	p.RolloutID = wire.String(r.ID)
	p.RolloutPin = &device.RolloutPin{PreviousVersion: p.DesiredVersion, PreviousChannel: p.Channel, Halts: r.Halts}
	p.DesiredVersion = wire.String(r.Goal())
	p.Channel = r.Channel
	if firmware.Same(p.FailedVersion, r.Goal()) {
		p.FailedVersion = ""
	}
	return p
}

func (r Rollout) deadline(p device.FirmwarePolicy) wire.Time {
	return p.LastUpdateAt.Plus(time.Duration(r.UpdateTimeoutSeconds) * time.Second)
}

func (r Rollout) queued() Status {
	if r.backwards() {
		return RollbackQueued
	}
	return Queued
}

func (r Rollout) arrived() Status {
	if r.backwards() {
		return Reverted
	}
	return Succeeded
}
