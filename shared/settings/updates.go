package settings

import "errors"

// Ceilings on what an operator can set.
const (
	MaxImageBytes          = 16 << 20
	maxFirmwareLinkSeconds = 24 * 3600
)

// Updates is the settings of firmware releases and their downloads.
type Updates struct {
	MaxFirmwareBytes    int64  `env:"MAX_FIRMWARE_BYTES" envDefault:"16777216" doc:"Largest image. It can only be lowered."`
	ManifestKey         string `env:"OTA_SIGNING_KEY" doc:"Adds an HMAC signature to manifests, for firmware that does not check Ed25519. Every such device holds a copy."`
	FirmwareLinkKey     string `env:"FIRMWARE_DOWNLOAD_SIGNING_KEY" doc:"Your own key for download links. By default the gateway derives one."`
	FirmwareLinkSeconds int64  `env:"FIRMWARE_DOWNLOAD_TTL_SECONDS" envDefault:"600" doc:"Time in which a download, or its next range, must begin. Up to 86400."`
}

func (u *Updates) boundUpdates() error {
	u.MaxFirmwareBytes = min(u.MaxFirmwareBytes, MaxImageBytes)
	u.FirmwareLinkSeconds = min(u.FirmwareLinkSeconds, maxFirmwareLinkSeconds)
	if u.MaxFirmwareBytes < 1 || u.FirmwareLinkSeconds < 1 {
		return errors.New("the settings MAX_FIRMWARE_BYTES and FIRMWARE_DOWNLOAD_TTL_SECONDS must be above 0")
	}
	return nil
}
