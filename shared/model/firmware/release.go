// Package firmware holds releases, the uploads that bring their images, and the manifests that offer them to devices.
package firmware

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/board"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// The channels.
const (
	Stable = "stable"
	Beta   = "beta"
)

const (
	// MaxProxiedBytes is the most of an image that passes through a function.
	MaxProxiedBytes = 4 << 20
	// ArtifactPath serves the stored image whose hash follows it.
	ArtifactPath = "/v1/device/firmware/artifacts/"

	maxName  = 64
	maxNotes = 2000
	maxURL   = 1024
)

var sha256Pattern = lazy.Regexp(`^[0-9a-f]{64}$`)

// Summary is what any owner may know of a release.
type Summary struct {
	ID            string    `json:"id"`
	Version       string    `json:"version"`
	Channel       string    `json:"channel" enum:"stable,beta"`
	HardwareModel string    `json:"hardwareModel"`
	Mandatory     bool      `json:"mandatory"`
	RolloutOnly   bool      `json:"rolloutOnly" doc:"It reaches an account's devices only by a pin or a rollout, until a rollout of it is completed there."`
	ReleaseNotes  string    `json:"releaseNotes"`
	SizeBytes     int64     `json:"sizeBytes"`
	CreatedAt     wire.Time `json:"createdAt"`
}

// Release is one version for one board and channel.
type Release struct {
	Summary
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
	Stored bool   `json:"managedArtifact" doc:"The gateway holds the image."`
}

// Draft describes a release that is to be published.
type Draft struct {
	Version       wire.String `json:"version"`
	Channel       wire.String `json:"channel,omitempty" doc:"stable, the default, or beta."`
	HardwareModel wire.String `json:"hardwareModel,omitempty"`
	SHA256        wire.String `json:"sha256" doc:"In hexadecimal."`
	SizeBytes     int64       `json:"sizeBytes"`
	Mandatory     bool        `json:"mandatory,omitempty"`
	RolloutOnly   bool        `json:"rolloutOnly,omitempty"`
	ReleaseNotes  wire.String `json:"releaseNotes,omitempty"`
}

// Stored checks the draft of a release whose image the gateway will hold.
func (d Draft) Stored(defaultModel string, maxBytes int64) (Release, error) {
	r, err := d.read(defaultModel, maxBytes)
	r.URL = ArtifactPath + r.SHA256
	r.Stored = true
	return r, err
}

// HostedAt checks the draft of a release whose image is elsewhere.
func (d Draft) HostedAt(address wire.String, defaultModel string, maxBytes int64) (Release, error) {
	r, err := d.read(defaultModel, maxBytes)
	if err != nil {
		return Release{}, err
	}
	r.URL = string(address)
	parsed, parseErr := url.Parse(r.URL)
	if parseErr != nil || !plain(r.URL) || len(r.URL) > maxURL || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return r, fault.Field("url", "must be an http:// or https:// address of at most %d bytes", maxURL)
	}
	return r, nil
}

func (d Draft) read(defaultModel string, maxBytes int64) (Release, error) {
	channel, err := ReadChannel(d.Channel.Or(Stable))
	if err != nil {
		return Release{}, err
	}
	r := Release{SHA256: strings.ToLower(string(d.SHA256)), Summary: Summary{
		ID: ident.New("fw"), Version: string(d.Version), Channel: channel, HardwareModel: board.Describe(d.HardwareModel.Or(defaultModel)).ID,
		Mandatory: d.Mandatory, RolloutOnly: d.RolloutOnly, ReleaseNotes: strings.ToValidUTF8(string(d.ReleaseNotes), "\uFFFD"), SizeBytes: d.SizeBytes,
	}}
	if err := CheckName("version", r.Version); err != nil {
		return r, err
	}
	if err := CheckName("hardwareModel", r.HardwareModel); err != nil {
		return r, err
	}
	if err := wire.Limit("releaseNotes", r.ReleaseNotes, maxNotes); err != nil {
		return r, err
	}
	switch {
	case r.SizeBytes < 1:
		err = fault.Field("sizeBytes", "must be above 0: an image cannot be empty")
	case r.SizeBytes > maxBytes:
		err = fault.New(fault.TooLarge, "firmware_too_large", "The image has %d bytes; the limit is %d.", r.SizeBytes, maxBytes).With("limit", maxBytes)
	case !sha256Pattern().MatchString(r.SHA256):
		err = fault.Field("sha256", "must be 64 hexadecimal digits")
	}
	return r, err
}

// CheckName refuses a version or a model that could not be one line of what is signed.
func CheckName(field, name string) error {
	if _, err := wire.String(name).Required(field, maxName); err != nil {
		return err
	}
	if !plain(name) {
		return fault.Field(field, "must be one line of text, with no control character")
	}
	return nil
}

func plain(text string) bool { return utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) }

func isControl(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }

// ReadChannel takes a channel in any case.
func ReadChannel(text string) (string, error) {
	text = strings.ToLower(text)
	if !slices.Contains([]string{Stable, Beta}, text) {
		return "", fault.Field("channel", "must be stable or beta")
	}
	return text, nil
}

// Republish takes what may change from a release of the same version. Other bytes are refused,
// since a device that has the first image would never be offered the second.
func (r Release) Republish(again Release) (Release, error) {
	if again.SHA256 != r.SHA256 || again.SizeBytes != r.SizeBytes || again.Stored != r.Stored {
		return r, fault.New(
			fault.Conflict,
			"version_taken",
			"Version %s for %s is already on the %s channel, with another image. Choose a new version, or delete that release.",
			r.Version,
			r.HardwareModel,
			r.Channel,
		).
			With("releaseId", r.ID)
	}
	r.URL = again.URL
	r.Mandatory = again.Mandatory
	r.RolloutOnly = again.RolloutOnly
	r.ReleaseNotes = again.ReleaseNotes
	return r, nil
}

// ImageKey is in the blob store. Each release has bytes of its own, so that removing one's can never harm another.
func ImageKey(releaseID string) string { return "firmware/" + releaseID }

// ModelKey stands for a model in a key, whatever its case or length.
func ModelKey(model string) string { return ident.Hash(strings.ToLower(model))[:32] }

// Record is the stored release.
type Record struct {
	Release
	// Order is its place in the lists.
	Order string `json:"order"`
}

// Key locates a release.
func Key(id string) table.Key { return table.Key{Partition: id, Sort: "self"} }

// Key implements table.Record.
func (r Record) Key() table.Key { return Key(r.ID) }

// ByVersion is a copy of a release, among those of its board and channel.
type ByVersion struct{ Record }

// Versions selects the releases of a board and channel, the highest first.
func Versions(model, channel string) table.Query {
	return table.Query{Partition: "versions#" + ModelKey(model) + "#" + channel, Descending: true}
}

// VersionKey locates one version.
func VersionKey(model, channel, version string) table.Key {
	return table.Key{Partition: Versions(model, channel).Partition, Sort: Rank(version)}
}

// Key implements table.Record.
func (v ByVersion) Key() table.Key { return VersionKey(v.HardwareModel, v.Channel, v.Version) }

// ByHash is a copy of a stored release, among those with the same image.
type ByHash struct{ Release }

// WithImage selects a board's stored releases that have this hash.
func WithImage(model, sha256 string) table.Query {
	return table.Query{Partition: "images#" + ModelKey(model) + "#" + ident.Hash(strings.ToLower(sha256))}
}

// Key implements table.Record.
func (h ByHash) Key() table.Key {
	return table.Key{Partition: WithImage(h.HardwareModel, h.SHA256).Partition, Sort: h.ID}
}

// ListName is the list of releases in the order of publishing. An empty model or channel stands for all.
func ListName(model, channel string) string { return "list#fw#" + ModelKey(model) + "#" + channel }
