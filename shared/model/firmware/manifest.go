package firmware

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// maxManifestNotes keeps a device's reply under its limit, which could otherwise be met only by cutting signed text.
const maxManifestNotes = 2048

// SignedFields is what the HMAC covers, in the order of the keys.
type SignedFields struct {
	Channel       string    `json:"channel" enum:"stable,beta"`
	CreatedAt     wire.Time `json:"createdAt"`
	HardwareModel string    `json:"hardwareModel"`
	Mandatory     bool      `json:"mandatory"`
	ReleaseNotes  string    `json:"releaseNotes" doc:"On one line, and cut at 2,048 bytes."`
	SHA256        string    `json:"sha256"`
	SizeBytes     int64     `json:"sizeBytes"`
	URL           string    `json:"url"`
	Version       string    `json:"version"`
}

// Manifest tells a device what to fetch, and proves who offers it.
type Manifest struct {
	SignedFields
	Signature        string `json:"signature,omitempty" doc:"HMAC-SHA256, when the gateway has OTA_SIGNING_KEY."`
	Ed25519Signature string `json:"ed25519Signature" doc:"128 hexadecimal digits, over model, version, size and hash."`
}

// Manifest signs the release as found at url. Without sharedKey there is no HMAC.
func (r Release) Manifest(url, sharedKey string, key ed25519.PrivateKey) Manifest {
	// Firmware in the field escapes no control character when it rebuilds the signed JSON.
	notes, _ := clip.JSON(strings.Join(strings.FieldsFunc(r.ReleaseNotes, isControl), " "), maxManifestNotes)
	statement := fmt.Sprintf("agent-controller-firmware-ed25519-v1\n%s\n%s\n%d\n%s", r.HardwareModel, r.Version, r.SizeBytes, r.SHA256)
	m := Manifest{Ed25519Signature: hex.EncodeToString(ed25519.Sign(key, []byte(statement))), SignedFields: SignedFields{
		Channel: r.Channel, CreatedAt: r.CreatedAt, HardwareModel: r.HardwareModel, Mandatory: r.Mandatory, ReleaseNotes: notes,
		SHA256: r.SHA256, SizeBytes: r.SizeBytes, URL: url, Version: r.Version,
	}}
	if sharedKey != "" {
		fields, _ := wire.Encode(m.SignedFields) // only text and numbers
		mac := hmac.New(sha256.New, []byte(sharedKey))
		mac.Write(fields)
		m.Signature = hex.EncodeToString(mac.Sum(nil))
	}
	return m
}
