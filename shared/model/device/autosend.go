package device

import (
	"slices"

	"agentcontroller/shared/wire"
)

// VoiceAutoSend says whether a recording becomes a prompt without review.
type VoiceAutoSend struct {
	Enabled      bool        `json:"enabled"`
	OwnerChoice  *bool       `json:"ownerChoice"`
	Source       string      `json:"source" enum:"default,owner"`
	AudioCapable bool        `json:"audioCapable"`
	EnabledBy    wire.String `json:"enabledBy"`
	EnabledAt    wire.Time   `json:"enabledAt" nullable:"true"`
}

// AutoSendChoice is what the owner has said about that.
type AutoSendChoice struct {
	Enabled bool      `json:"enabled"`
	At      wire.Time `json:"at"`
}

// ChooseAutoSend stores the owner's choice, or with nil withdraws it.
func (d *Device) ChooseAutoSend(enabled *bool, now wire.Time) {
	d.AutoSendChoice = nil
	d.UpdatedAt = now
	if enabled != nil {
		d.AutoSendChoice = &AutoSendChoice{Enabled: *enabled, At: now}
	}
}

// AutoSend is the owner's choice. Without one, it is on for a device that has a microphone.
func (d Device) AutoSend() VoiceAutoSend {
	microphone := slices.Contains(d.Status.Features, "microphone")
	view := VoiceAutoSend{Enabled: microphone, Source: "default", AudioCapable: microphone}
	if choice := d.AutoSendChoice; choice != nil {
		view.Enabled = choice.Enabled
		view.OwnerChoice = &choice.Enabled
		view.Source = "owner"
		if choice.Enabled {
			view.EnabledBy = wire.String(d.UserID)
			view.EnabledAt = choice.At
		}
	}
	return view
}
