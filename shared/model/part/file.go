package part

import (
	"crypto/hmac"
	"fmt"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

const (
	linkLife = 10 * time.Minute
	maxName  = 255
)

// The refusals of a link.
var (
	ErrNoSuchLink  = fault.New(fault.NotFound, "reply_part_not_found", "This link leads to nothing.")
	ErrLinkExpired = fault.New(fault.Gone, "reply_access_expired", "This link has expired. Read the part again for a new one.")
	ErrExpired     = fault.New(fault.Gone, "reply_part_expired", "This file has passed its retention, and is gone.")
)

var sha256Text = lazy.Regexp(`^[0-9a-f]{64}$`)

// File announces one.
type File struct {
	Name      wire.String `json:"name"`
	SizeBytes int64       `json:"sizeBytes" doc:"Up to 50 MiB."`
	SHA256    wire.String `json:"sha256" doc:"In hexadecimal."`
}

// Tidy refuses what cannot be stored. It replaces what would make a name a path, or disguise its ending.
func (f File) Tidy() (File, error) {
	name, err := f.Name.Required("name", maxName)
	f.Name = wire.String(strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return '_'
		}
		return r
	}, name))
	f.SHA256 = wire.String(strings.ToLower(string(f.SHA256)))
	switch {
	case f.SizeBytes > protocol.MaxFileBytes:
		return f, fault.New(fault.TooLarge, "file_too_large", "The file is over the limit of %d MiB.", protocol.MaxFileBytes>>20).
			With("limit", protocol.MaxFileBytes)
	case f.SizeBytes < 0:
		return f, fault.Field("sizeBytes", "must not be negative")
	case !sha256Text().MatchString(string(f.SHA256)):
		return f, fault.Field("sha256", "must be 64 hexadecimal digits")
	}
	return f, err
}

// Inline reports a picture that cannot hold a script.
func (p Part) Inline() bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, p.MediaType)
}

// Headers keep a browser from rendering anything but such a picture, whatever a file is called or holds.
func (p Part) Headers() map[string]string {
	mediaType := "application/octet-stream"
	disposition := "attachment"
	if p.Inline() {
		mediaType = p.MediaType
		disposition = "inline"
	}
	return map[string]string{
		"content-type": mediaType, "content-disposition": mime.FormatMediaType(disposition, map[string]string{"filename": p.Name}),
		"content-security-policy": "sandbox; default-src 'none'; frame-ancestors 'none'", "cache-control": "private, no-store", "etag": `"` + p.SHA256 + `"`,
	}
}

// Link is what a signed link says.
type Link struct{ EnvironmentID, ThreadID, PartID, Expires, Token string }

func (l Link) signature(key []byte) string {
	return ident.Derive(string(key), fmt.Sprintf("%q", []string{"part", l.EnvironmentID, l.ThreadID, l.PartID, l.Expires}))
}

// Sign makes a link, which does not outlive its file.
func (p Part) Sign(key []byte, now wire.Time) (address wire.String, expiresAt wire.Time) {
	expiresAt = now.Plus(linkLife)
	if p.ExpiresAt.Reached(expiresAt) {
		expiresAt = p.ExpiresAt
	}
	link := Link{EnvironmentID: p.EnvironmentID, ThreadID: p.ThreadID, PartID: p.ID, Expires: strconv.FormatInt(expiresAt.Unix(), 10)}
	query := url.Values{"expires": {link.Expires}, "token": {link.signature(key)}}
	return wire.String(p.Path() + "/content?" + query.Encode()), wire.At(expiresAt.Truncate(time.Second))
}

// Genuine reports whether we signed it.
func (l Link) Genuine(key []byte) bool { return hmac.Equal([]byte(l.Token), []byte(l.signature(key))) }

// Expired is for a genuine link.
func (l Link) Expired(now wire.Time) bool {
	seconds, _ := strconv.ParseInt(l.Expires, 10, 64) // we wrote it
	return now.Unix() >= seconds
}
