package firmware

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// maxReportedBytes bounds each text that a device gives.
const maxReportedBytes = 200

// PolicyPatch changes how a device takes updates.
type PolicyPatch struct {
	Channel        wire.Patch[wire.String] `json:"channel,omitempty" doc:"stable or beta. A change of channel drops the pin."`
	UpdateMode     wire.Patch[wire.String] `json:"updateMode,omitempty" doc:"manual, notify or automatic."`
	DesiredVersion wire.Patch[wire.String] `json:"desiredVersion,omitempty" doc:"Pins the device to a version, and takes it out of a rollout. Null drops the pin."`
	Retry          bool                    `json:"retry,omitempty" doc:"Offers failedVersion again. A pin to it does that too."`
}

// Apply returns the changed policy.
func (patch PolicyPatch) Apply(p device.FirmwarePolicy) (device.FirmwarePolicy, error) {
	if patch.Channel.Set {
		channel, err := ReadChannel(string(patch.Channel.Value))
		if err != nil {
			return p, err
		}
		if channel != p.Channel {
			p.Channel = channel
			p.DesiredVersion = ""
			p.RolloutPin = nil
		}
	}
	if patch.UpdateMode.Set {
		p.UpdateMode = strings.ToLower(string(patch.UpdateMode.Value))
		if !slices.Contains([]string{"manual", "notify", device.UpdateAutomatic}, p.UpdateMode) {
			return p, fault.Field("updateMode", "must be manual, notify or automatic")
		}
	}
	if patch.DesiredVersion.Set {
		if patch.DesiredVersion.Value == "" && p.RolloutPin != nil && !patch.Channel.Set {
			p.Channel = p.RolloutPin.PreviousChannel
		}
		p.DesiredVersion = patch.DesiredVersion.Value
		p.RolloutPin = nil
	}
	if patch.Retry || Same(patch.DesiredVersion.Value, p.FailedVersion) {
		p.FailedVersion = ""
	}
	if p.DesiredVersion == "" {
		return p, nil
	}
	return p, CheckName("desiredVersion", string(p.DesiredVersion))
}

// Report is a device's word on an update.
type Report struct {
	State         wire.String `json:"state" doc:"available, downloading, installing, rebooting, verified, failed or rolled_back."`
	Version       wire.String `json:"version,omitempty" doc:"The version that is running."`
	TargetVersion wire.String `json:"targetVersion,omitempty" doc:"The version that is being installed, or that failed."`
	Detail        wire.String `json:"detail,omitempty"`
	Progress      *float64    `json:"progress,omitempty" doc:"0 to 100."`
}

// Clean checks the state, and cuts the texts to size.
func (r Report) Clean() (Report, error) {
	r.State = wire.String(strings.ToLower(string(r.State)))
	r.Version = Reported(r.Version)
	r.TargetVersion = Reported(r.TargetVersion)
	r.Detail = Reported(r.Detail)
	if !slices.Contains([]wire.String{"available", "downloading", "installing", "rebooting", "verified", "failed", "rolled_back"}, r.State) {
		return r, fault.Field("state", "must be available, downloading, installing, rebooting, verified, failed or rolled_back")
	}
	if r.State == "verified" {
		r.Version = cmp.Or(r.Version, r.TargetVersion)
		r.TargetVersion = cmp.Or(r.TargetVersion, r.Version)
	}
	return r, nil
}

// Reported cuts a text that a device gives. None is refused, since firmware in the field cannot be corrected.
func Reported[T ~string](text T) T {
	start, _ := clip.JSON(strings.ToValidUTF8(string(text), ""), maxReportedBytes)
	return T(start)
}

// Apply returns the device with the report merged in.
func (r Report) Apply(d device.Device, now wire.Time) device.Device {
	d.Status.FirmwareVersion = cmp.Or(r.Version, d.Status.FirmwareVersion)
	p := &d.FirmwarePolicy
	p.LastUpdateStatus = r.State
	p.LastUpdateAt = now
	p.TargetVersion = r.TargetVersion
	p.LastUpdateError = ""
	p.UpdateProgress = nil
	if r.Progress != nil {
		p.UpdateProgress = new(int(math.Round(min(max(*r.Progress, 0), 100))))
	}
	arrived := Same(d.Status.FirmwareVersion, r.TargetVersion)
	switch {
	case r.State == "failed" || (r.State == "rolled_back" && !arrived):
		p.FailedVersion = cmp.Or(r.TargetVersion, p.FailedVersion)
		p.LastUpdateError = cmp.Or(r.Detail, "The update failed.")
	case r.State == "verified" && Same(d.Status.FirmwareVersion, p.FailedVersion):
		p.FailedVersion = ""
	}
	return d
}
