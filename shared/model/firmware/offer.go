package firmware

import (
	"crypto/ed25519"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"agentcontroller/shared/model/device"
)

// Verdict is what a device should do about the release that its policy leads to.
type Verdict struct {
	UpdateAvailable bool   `json:"updateAvailable"`
	Install         bool   `json:"install" doc:"Install it now, without asking. Otherwise only show that it is there."`
	Pinned          bool   `json:"pinned" doc:"The owner or a rollout chose this version. Only then may it be a downgrade."`
	Installation    string `json:"installation,omitempty" enum:"automatic,confirm"`
	Reason          string `json:"reason,omitempty" enum:"no_release,current,manual_or_notify,failed_before" doc:"Why no update is available."`
}

// Judge decides for a device that runs current. The release is the pinned one or else the latest, and nil if there is none.
func Judge(release *Release, current string, policy device.FirmwarePolicy, features []string) Verdict {
	v := Verdict{Pinned: policy.DesiredVersion != ""}
	switch {
	case release == nil:
		v.Reason = "no_release"
	case Same(release.Version, current) || (!v.Pinned && !Newer(release.Version, current)):
		v.Reason = "current"
	case Same(release.Version, policy.FailedVersion):
		v.Reason = "failed_before"
	case v.Pinned || release.Mandatory || policy.UpdateMode == device.UpdateAutomatic:
		v.UpdateAvailable = true
		v.Install = true
		v.Installation = "automatic"
	case slices.Contains(features, "ota_confirm"):
		v.UpdateAvailable = true
		v.Installation = "confirm"
	default:
		// Older firmware installs whatever is available.
		v.Reason = "manual_or_notify"
	}
	return v
}

// Question is a device's poll, as the signature of the answer names it.
type Question struct {
	DeviceID string
	// Nonce is the device's own, and new for each poll.
	Nonce   string
	Version string
}

// SignOffer binds an offer to one poll, so that nobody on the network can replay it, or make it install unasked.
func (r Release) SignOffer(asked Question, installation string, key ed25519.PrivateKey) string {
	// With a line end in its version, a caller could write the lines that follow.
	running := strings.ReplaceAll(asked.Version, "\n", " ")
	statement := strings.Join([]string{
		"agent-controller-firmware-offer-v1", asked.DeviceID, asked.Nonce, running, installation,
		r.HardwareModel, r.Version, strconv.FormatInt(r.SizeBytes, 10), r.SHA256,
	}, "\n")
	return hex.EncodeToString(ed25519.Sign(key, []byte(statement)))
}
