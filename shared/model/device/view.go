package device

import "agentcontroller/shared/wire"

// View is a device as the API shows it.
type View struct {
	Fields
	Presence      Presence      `json:"presence"`
	Actions       Actions       `json:"actions"`
	VoiceAutoSend VoiceAutoSend `json:"voiceAutoSend"`
}

// Presence says whether a device has called lately.
type Presence struct {
	State            string    `json:"state" enum:"online,offline"`
	Online           bool      `json:"online"`
	LastSeenAt       wire.Time `json:"lastSeenAt" nullable:"true"`
	LastHeartbeatAt  wire.Time `json:"lastHeartbeatAt" nullable:"true"`
	LatestActivityAt wire.Time `json:"latestActivityAt" nullable:"true"`
	AgeMs            *int64    `json:"ageMs"`
	StaleAfterMs     int64     `json:"staleAfterMs"`
}

// Actions says what the owner can do with a device now.
type Actions struct {
	RotateSecret  bool `json:"rotateSecret"`
	TransferReset bool `json:"transferReset"`
	UpdateConfig  bool `json:"updateConfig"`
	UpdateProfile bool `json:"updateProfile"`
	Revoke        bool `json:"revoke"`
	Delete        bool `json:"delete"`
}

// View shows the device as of now.
func (d Device) View(now wire.Time) View {
	presence := Presence{
		State: "offline", LastSeenAt: d.LastSeenAt, LastHeartbeatAt: d.Status.LastHeartbeatAt,
		LatestActivityAt: d.LastSeenAt, StaleAfterMs: OnlineFor.Milliseconds(),
	}
	if !d.LastSeenAt.IsZero() {
		age := max(now.Since(d.LastSeenAt), 0)
		presence.AgeMs = new(age.Milliseconds())
		if age <= OnlineFor {
			presence.State = "online"
			presence.Online = true
		}
	}
	live := !d.Revoked()
	d.CredentialRotation = d.CredentialRotation.At(now)
	// Firmware asks for the next code when this changes.
	if !d.Claimable(now) {
		d.ClaimCodeExpiresAt = wire.Time{}
	}
	return View{
		Fields: d.Fields, Presence: presence,
		Actions:       Actions{RotateSecret: live, TransferReset: live, UpdateConfig: live, UpdateProfile: live, Revoke: live, Delete: !live},
		VoiceAutoSend: d.AutoSend(),
	}
}
