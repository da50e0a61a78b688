package media

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/settings"
	"agentcontroller/shared/wire"
)

const (
	maxName = 240
	unknown = "application/octet-stream"
)

var extensions = map[string]string{
	"audio/wav": "wav", "audio/mpeg": "mp3", "audio/mp4": "m4a", "audio/webm": "webm", "audio/ogg": "ogg",
	"image/jpeg": "jpg", "image/png": "png", "image/webp": "webp",
}

// aliases is what browsers, phones and file pickers call these types.
var aliases = map[string]string{
	"audio/x-wav": "audio/wav", "audio/wave": "audio/wav", "audio/vnd.wave": "audio/wav", "audio/mp3": "audio/mpeg", "audio/x-mpeg": "audio/mpeg",
	"audio/m4a": "audio/mp4", "audio/x-m4a": "audio/mp4", "audio/aac": "audio/mp4", "video/mp4": "audio/mp4", "video/webm": "audio/webm",
	"audio/opus": "audio/ogg", "video/ogg": "audio/ogg", "application/ogg": "audio/ogg",
	"image/jpg": "image/jpeg", "image/pjpeg": "image/jpeg", "image/x-png": "image/png", "": unknown,
}

var accepted = map[string]string{Audio: "WAV, MP3, MP4, WebM or Ogg", Image: "JPEG, PNG or WebP"}

// CleanType returns the usual name of a content type, without its parameters.
func CleanType(label string) string {
	name, _, _ := strings.Cut(strings.ToLower(label), ";")
	name = strings.TrimSpace(name)
	if usual, known := aliases[name]; known {
		return usual
	}
	return name
}

// Label is what a caller says about a file.
type Label struct {
	Kind          wire.String `json:"kind" doc:"audio or image"`
	ContentType   wire.String `json:"contentType,omitempty" doc:"Only a first check: the bytes decide the type."`
	OriginalName  wire.String `json:"originalName,omitempty"`
	Transcript    wire.String `json:"transcript,omitempty" doc:"With this, a recording is not transcribed unless you ask."`
	CaptureSource wire.String `json:"captureSource,omitempty" doc:"upload, browser_recording or browser_camera"`
	HandoffID     wire.String `json:"companionHandoffId,omitempty" doc:"A handoff that you have claimed."`
	Target
}

// Target is the thread that a file is meant for.
type Target struct {
	EnvironmentID wire.String `json:"environmentId,omitempty" doc:"A device's config supplies the default."`
	ThreadID      wire.String `json:"threadId,omitempty"`
}

// Check refuses ids that are too long to be real.
func (t Target) Check() error {
	if err := wire.Limit("environmentId", string(t.EnvironmentID), wire.MaxID); err != nil {
		return err
	}
	return wire.Limit("threadId", string(t.ThreadID), wire.MaxID)
}

// Read checks all that can be known before the bytes are.
func (l Label) Read(size int64, hash string, limits settings.Media) (Capture, error) {
	name, _ := clip.Units(strings.Join(strings.FieldsFunc(string(l.OriginalName), unicode.IsControl), " "), maxName)
	c := Capture{
		Kind: strings.ToLower(string(l.Kind)), ContentType: CleanType(string(l.ContentType)), SizeBytes: size, SHA256: strings.ToLower(hash),
		OriginalName: wire.String(name), EnvironmentID: l.EnvironmentID, ThreadID: l.ThreadID, HandoffID: l.HandoffID,
	}
	if c.Kind == Audio {
		c.Transcript = wire.String(Text(string(l.Transcript)))
	}
	switch sum, err := hex.DecodeString(hash); {
	case accepted[c.Kind] == "":
		return c, fault.Field("kind", "must be audio or image")
	case c.ContentType != unknown && (extensions[c.ContentType] == "" || !strings.HasPrefix(c.ContentType, c.Kind)):
		return c, fault.New(
			fault.UnsupportedType,
			"unsupported_media_type",
			"%.60q is not supported as %s. Convert it to %s.",
			c.ContentType,
			c.Kind,
			accepted[c.Kind],
		)
	case size <= 0:
		return c, fault.New(fault.Invalid, "media_empty", "The file is empty, or its size or data is missing.")
	case size > int64(limits.MaxMediaBytes):
		return c, fault.New(fault.TooLarge, "media_too_large", "The file has %d bytes; the limit is %d.", size, limits.MaxMediaBytes).
			With("limit", limits.MaxMediaBytes)
	case err != nil || len(sum) != sha256.Size:
		return c, fault.Field("sha256", "must be the file's SHA-256, as 64 hexadecimal digits")
	}
	return c, l.Check()
}

// Hash is a file's SHA-256, as the API writes it.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Verify refuses bytes other than those that were announced.
func (c Capture) Verify(data []byte) error {
	switch {
	case int64(len(data)) != c.SizeBytes:
		return fault.New(
			fault.Unprocessable,
			"size_mismatch",
			"%d bytes arrived, but the upload was opened for %d. Send the whole file again.",
			len(data),
			c.SizeBytes,
		)
	case Hash(data) != c.SHA256:
		return fault.New(fault.Unprocessable, "hash_mismatch", "The bytes do not have the SHA-256 that the upload was opened for. Send the file again.")
	}
	return nil
}

// Inspect refuses what is not whole media of this kind within the limits.
func (c Capture) Inspect(inspect Inspector, data []byte, limits settings.Media) (Facts, error) {
	facts, err := inspect(data)
	over := func(format string, has any, limit uint) error {
		return fault.New(fault.Unprocessable, "media_over_limit", "The file "+format+"; the limit is %d.", has, limit).With("limit", limit)
	}
	side := uint(max(facts.Width, facts.Height))
	pixels := uint64(facts.Width) * uint64(facts.Height)
	switch {
	case err != nil:
		err = fault.New(fault.Unprocessable, "invalid_media", "The file %v. Send a whole %s file.", err, accepted[c.Kind])
	case !strings.HasPrefix(facts.ContentType, c.Kind):
		err = fault.New(fault.Unprocessable, "invalid_media", "The file is %s, but was sent as %s.", facts.ContentType, c.Kind)
	case side > limits.MaxImageDimension:
		err = over("has a side of %d pixels", side, limits.MaxImageDimension)
	case pixels > uint64(limits.MaxImagePixels):
		err = over("has %d pixels", pixels, limits.MaxImagePixels)
	case facts.Seconds > float64(limits.MaxAudioSeconds):
		err = over("lasts %.1f seconds", facts.Seconds, limits.MaxAudioSeconds)
	case uint(facts.SampleRate) > limits.MaxAudioSampleRate:
		err = over("has %d samples a second", facts.SampleRate, limits.MaxAudioSampleRate)
	case uint(facts.Channels) > limits.MaxAudioChannels:
		err = over("has %d channels", facts.Channels, limits.MaxAudioChannels)
	}
	return facts, err
}
