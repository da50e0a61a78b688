package device

import "agentcontroller/shared/wire"

// UpdateAutomatic is the mode in which a device installs the latest release unasked.
const UpdateAutomatic = "automatic"

// RolloutPin marks a pin as a rollout's, and keeps what it took the place of.
type RolloutPin struct {
	PreviousVersion wire.String `json:"previousDesiredVersion"`
	PreviousChannel string      `json:"previousChannel" enum:"stable,beta"`
	Halts           int         `json:"halts" doc:"How often failures had paused the rollout when it set the pin."`
}

// PinnedBy reports whether the pin is this rollout's.
func (p FirmwarePolicy) PinnedBy(rolloutID string) bool {
	return p.RolloutPin != nil && string(p.RolloutID) == rolloutID
}

// WithoutRolloutPin is the policy as the owner had it.
func (p FirmwarePolicy) WithoutRolloutPin() FirmwarePolicy {
	if p.RolloutPin != nil {
		p.DesiredVersion = p.RolloutPin.PreviousVersion
		p.Channel = p.RolloutPin.PreviousChannel
		p.RolloutPin = nil
	}
	return p
}

// Updating reports whether the device last said that it is on its way to TargetVersion.
func (p FirmwarePolicy) Updating() bool {
	return p.LastUpdateStatus == "downloading" || p.LastUpdateStatus == "installing" || p.LastUpdateStatus == "rebooting"
}
