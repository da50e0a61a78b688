// Package device holds desk controllers: their records, settings and presence.
package device

import (
	"cmp"
	"time"

	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// MaxReplyBytes is the largest body that firmware keeps.
	MaxReplyBytes = 8192
	// OnlineFor is how long a call counts as presence.
	OnlineFor = 90 * time.Second
	// seenEvery spaces the writes that polls cause.
	seenEvery = time.Minute
)

// Fields is what is stored about a device and may be shown.
type Fields struct {
	ID                 string             `json:"id"`
	UserID             string             `json:"userId" doc:"Empty while nobody has claimed it."`
	Label              string             `json:"label"`
	Profile            string             `json:"profile"`
	HardwareModel      wire.String        `json:"hardwareModel,omitempty" doc:"As the factory stamped it, or its owner registered it."`
	Claimed            bool               `json:"claimed"`
	ClaimedAt          wire.Time          `json:"claimedAt" nullable:"true"`
	ClaimCodeExpiresAt wire.Time          `json:"claimCodeExpiresAt" nullable:"true"`
	RevokedAt          wire.Time          `json:"revokedAt" nullable:"true"`
	LastSeenAt         wire.Time          `json:"lastSeenAt" nullable:"true"`
	CreatedAt          wire.Time          `json:"createdAt"`
	UpdatedAt          wire.Time          `json:"updatedAt,omitzero"`
	CredentialVersion  int                `json:"credentialVersion"`
	Status             Status             `json:"status"`
	Config             Config             `json:"config"`
	Connectivity       *Connectivity      `json:"connectivity,omitempty"`
	CredentialRotation CredentialRotation `json:"credentialRotation"`
	GatewaySelection   GatewaySelection   `json:"gatewaySelection"`
	FirmwarePolicy     FirmwarePolicy     `json:"firmwarePolicy"`
}

// Device is the stored record.
type Device struct {
	Fields
	SecretHash     string          `json:"secretHash"`
	AutoSendChoice *AutoSendChoice `json:"autoSendChoice,omitempty"`
	// ClaimCodeHash is that of the live code, or of the one with which the owner claimed it.
	ClaimCodeHash string    `json:"claimCodeHash,omitempty"`
	Candidate     Candidate `json:"candidate,omitzero"`
	// Acknowledged is the rotation that made the present secret.
	Acknowledged CredentialRotation `json:"acknowledged,omitzero"`
	// Order is its place in its owner's list.
	Order string `json:"order"`
}

// New registers a device for its owner and returns its secret, which is not kept.
func New(userID, label, profile string, now wire.Time) (Device, string) {
	secret := ident.Secret()
	return Device{SecretHash: ident.Hash(secret), Order: ident.Ordered(now.Time), Fields: Fields{
		ID: ident.New("dev"), UserID: userID, Label: label, Profile: profile,
		Claimed: true, ClaimedAt: now, CreatedAt: now, CredentialVersion: 1,
		Status:             newStatus(),
		Config:             defaultConfig(),
		CredentialRotation: CredentialRotation{State: "idle"},
		GatewaySelection:   GatewaySelection{State: "stable"},
		FirmwarePolicy:     FirmwarePolicy{Channel: "stable", UpdateMode: "manual"},
	}}, secret
}

// Key locates a device.
func Key(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (d Device) Key() table.Key { return Key(d.ID) }

// Owner is the account that the device belongs to.
func (d Device) Owner() string { return d.UserID }

// Revoked reports whether the credential is dead.
func (d Device) Revoked() bool { return !d.RevokedAt.IsZero() }

// Model is the board that the device says it is, or else that the factory stamped. It is empty when neither has.
func (d Device) Model() string { return string(cmp.Or(d.Status.HardwareModel, d.HardwareModel)) }

// Silent reports whether a call now is worth storing as presence.
func (d Device) Silent(now wire.Time) bool {
	return d.LastSeenAt.IsZero() || now.Since(d.LastSeenAt) >= seenEvery
}

// FirmwarePolicy is how a device takes updates.
type FirmwarePolicy struct {
	Channel          string      `json:"channel" enum:"stable,beta"`
	UpdateMode       string      `json:"updateMode" enum:"manual,notify,automatic"`
	DesiredVersion   wire.String `json:"desiredVersion"`
	LastUpdateStatus wire.String `json:"lastUpdateStatus" enum:"available,downloading,installing,rebooting,verified,failed,rolled_back"`
	LastUpdateAt     wire.Time   `json:"lastUpdateAt" nullable:"true"`
	LastUpdateError  wire.String `json:"lastUpdateError"`
	UpdateProgress   *int        `json:"updateProgress"`
	TargetVersion    wire.String `json:"targetVersion"`
	FailedVersion    wire.String `json:"failedVersion,omitempty" doc:"It is not offered again until the owner retries."`
	RolloutID        wire.String `json:"rolloutId,omitempty" doc:"The last rollout that pinned the device."`
	RolloutPin       *RolloutPin `json:"rolloutPin,omitempty" doc:"Present while desiredVersion is that rollout's."`
}
