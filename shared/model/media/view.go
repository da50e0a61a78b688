package media

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// Where a file was captured.
const (
	FromController = "controller_capture"
	FromUpload     = "upload"
)

var (
	sourceNames = map[wire.String]string{
		"": "Console", FromUpload: "Upload", "browser_recording": "Browser microphone", "browser_camera": "Browser camera",
		"companion_recording": "Phone microphone", "companion_camera": "Phone camera",
	}
	generatedName = lazy.Regexp(`(?i)^(blob|image|audio|photo|capture|recording|upload|img|pxl|dsc)?[\d\s_:.TZ-]*(\.\w{1,4})?$`)
)

// OwnerSource is the capture source that an owner may claim.
func (l Label) OwnerSource() wire.String {
	if source := strings.ToLower(string(l.CaptureSource)); strings.HasPrefix(source, "browser_") && sourceNames[wire.String(source)] != "" {
		return wire.String(source)
	}
	return FromUpload
}

// View is a file as the API shows it.
type View struct {
	Fields
	DisplayName  string      `json:"displayName"`
	Origin       Origin      `json:"origin"`
	URL          wire.String `json:"url" doc:"A signed link for an img or audio element. Only owners get one."`
	URLExpiresAt wire.Time   `json:"urlExpiresAt" nullable:"true"`
}

// Origin is where a file came from, by today's names.
type Origin struct {
	Source        string      `json:"source"`
	DeviceID      wire.String `json:"deviceId"`
	DeviceLabel   wire.String `json:"deviceLabel"`
	EnvironmentID wire.String `json:"environmentId"`
	ThreadID      wire.String `json:"threadId"`
	ThreadTitle   wire.String `json:"threadTitle"`
	CapturedAt    wire.Time   `json:"capturedAt"`
}

// View names the file by who made it, what for, and when.
func (m Media) View(deviceLabel, threadTitle string, now wire.Time) View {
	source := "console"
	who := sourceNames[m.CaptureSource]
	what := ""
	if m.DeviceID != "" {
		source = "device"
		who = cmp.Or(deviceLabel, "Controller "+short(m.DeviceID))
	}
	if m.ThreadID != "" {
		what, _ = clip.Line(cmp.Or(threadTitle, "Thread "+short(m.ThreadID)), 28)
	} else if m.DeviceID == "" && !generatedName().MatchString(string(m.OriginalName)) {
		what, _ = clip.Line(string(m.OriginalName), 32)
	}
	layout := "2 Jan 15:04"
	if m.CreatedAt.Local().Year() != now.Local().Year() {
		layout = "2 Jan 2006 15:04"
	}
	parts := slices.DeleteFunc([]string{who, what, m.CreatedAt.Local().Format(layout)}, func(part string) bool { return part == "" })
	return View{Fields: m.Fields, DisplayName: strings.Join(parts, " · "), Origin: Origin{
		Source: m.CaptureSource.Or(source), DeviceID: m.DeviceID, DeviceLabel: wire.String(deviceLabel),
		EnvironmentID: m.EnvironmentID, ThreadID: m.ThreadID, ThreadTitle: wire.String(threadTitle), CapturedAt: m.CreatedAt,
	}}
}

func short(id wire.String) string {
	start, _ := clip.Units(string(id[strings.LastIndex(string(id), "_")+1:]), 6)
	return start
}

// Link is what a link's token says.
type Link struct {
	Version   string `json:"v"`
	MediaID   string `json:"m"`
	UserID    string `json:"u"`
	ExpiresMS int64  `json:"e"`
}

const linkVersion = "m1"

// Sign gives the view its link. That stays the same for a third of its life, so a page that is drawn again loads nothing again.
func (v *View) Sign(key []byte, life time.Duration, now wire.Time) {
	v.URLExpiresAt = wire.At(now.Truncate(life / 3).Add(life))
	claim, _ := wire.Encode(Link{Version: linkVersion, MediaID: v.ID, UserID: v.UserID, ExpiresMS: v.URLExpiresAt.UnixMilli()}) // text and a number
	payload := base64.RawURLEncoding.EncodeToString(claim)
	v.URL = wire.String("/v1/media/" + v.ID + "/content?token=" + payload + "." + signature(key, payload))
}

// ReadLink checks a token.
func ReadLink(key []byte, token string, now wire.Time) (link Link, valid bool) {
	payload, signed, _ := strings.Cut(token, ".")
	claim, err := base64.RawURLEncoding.DecodeString(payload)
	if err != nil || !hmac.Equal([]byte(signed), []byte(signature(key, payload))) || json.Unmarshal(claim, &link) != nil {
		return Link{}, false
	}
	return link, link.Version == linkVersion && now.UnixMilli() < link.ExpiresMS
}

func signature(key []byte, payload string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(payload))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
