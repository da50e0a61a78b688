package device

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// A device's reply can hold eight profiles, each with its address twice. These keep it within MaxReplyBytes.
const (
	maxGatewayProfiles   = 5
	maxGatewayLabel      = 80
	maxGatewayLabelBytes = 240
	maxOriginBytes       = 160
)

var originPattern = lazy.Regexp(`^https?://([a-z0-9_][a-z0-9._-]*|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?$`)

// GatewayProfile is one address at which an owner's devices can reach the gateway.
type GatewayProfile struct {
	ID        string    `json:"id"`
	UserID    string    `json:"userId"`
	Label     string    `json:"label"`
	Mode      string    `json:"mode" enum:"lan,tailnet,custom"`
	URL       string    `json:"url"`
	BaseURL   string    `json:"baseUrl" doc:"The same as url."`
	CreatedAt wire.Time `json:"createdAt"`
	UpdatedAt wire.Time `json:"updatedAt"`
}

// GatewayProfileInput makes a profile, or changes the keys that it holds.
type GatewayProfileInput struct {
	Label   *wire.String `json:"label,omitempty" nullable:"true" doc:"Cut at 80 characters."`
	Mode    string       `json:"mode,omitempty" enum:"lan,tailnet,custom" doc:"lan allows plain HTTP to a private address; tailnet needs HTTPS on a ts.net name; custom needs HTTPS."`
	URL     *wire.String `json:"url,omitempty" nullable:"true" doc:"An origin, with no path."`
	BaseURL wire.String  `json:"baseUrl,omitempty" doc:"Another name for url."`
}

// NewGatewayProfile checks the input.
func NewGatewayProfile(userID string, in GatewayProfileInput, now wire.Time) (GatewayProfile, error) {
	return GatewayProfile{ID: ident.New("gateway"), UserID: userID, CreatedAt: now}.With(in, now)
}

// With returns the profile with the input applied.
func (p GatewayProfile) With(in GatewayProfileInput, now wire.Time) (_ GatewayProfile, err error) {
	p.Label, _ = clip.Units(string(wire.Edited(in.Label, p.Label)), maxGatewayLabel)
	p.Label, _ = clip.JSON(p.Label, maxGatewayLabelBytes)
	if p.Label == "" {
		return p, fault.Field("label", "is required and must be text")
	}
	if p.URL, err = Origin("url", wire.Edited(in.URL, in.BaseURL.Or(p.URL)).Or(string(in.BaseURL))); err != nil {
		return p, err
	}
	p.Mode = cmp.Or(strings.ToLower(strings.TrimSpace(in.Mode)), p.Mode)
	p.BaseURL = p.URL
	p.UpdatedAt = now
	return p, p.checkMode()
}

func (p GatewayProfile) checkMode() error {
	address, err := url.Parse(p.URL)
	if err != nil {
		return fault.Field("url", "is not an address")
	}
	secure := address.Scheme == "https"
	host := address.Hostname()
	switch {
	case !slices.Contains([]string{"lan", "tailnet", "custom"}, p.Mode):
		return fault.Field("mode", "must be lan, tailnet or custom")
	case p.Mode == "tailnet" && (!secure || !strings.HasSuffix(host, ".ts.net")):
		return fault.Field("url", "must be an https:// address that ends in .ts.net, when mode is tailnet")
	case !secure && (p.Mode != "lan" || !nearby(host)):
		return fault.Field("url", "must be an https:// address, unless mode is lan and the address is private or ends in .local")
	default:
		return nil
	}
}

func nearby(host string) bool {
	addr, _ := netip.ParseAddr(host) // a name is none of the three
	return host == "localhost" || strings.HasSuffix(host, ".local") || addr.IsLoopback() || addr.IsPrivate() || addr.IsLinkLocalUnicast()
}

// Origin tidies a gateway's address as people type it, and refuses one with more than a host and a port.
func Origin(field, typed string) (string, error) {
	origin := strings.ToLower(strings.TrimRight(strings.TrimSpace(typed), "/"))
	if len(origin) > maxOriginBytes {
		return "", fault.Field(field, "has %d bytes; a device holds at most %d", len(origin), maxOriginBytes).With("limit", maxOriginBytes)
	}
	if !originPattern().MatchString(origin) {
		return "", fault.Field(field, "must be an http:// or https:// address with no path, query or user, such as https://gateway.example")
	}
	scheme, _, _ := strings.Cut(origin, ":")
	return strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[scheme]), nil
}

// GatewayProfiles is all of an account's, oldest first, so that a device's poll is one read.
type GatewayProfiles struct {
	UserID   string           `json:"userId"`
	Profiles []GatewayProfile `json:"profiles"`
}

// Key implements table.Record.
func (g GatewayProfiles) Key() table.Key { return table.Key{Partition: g.UserID, Sort: "gateways"} }

// Find returns nil when there is none by that id.
func (g GatewayProfiles) Find(id wire.String) *GatewayProfile {
	if i := slices.IndexFunc(g.Profiles, func(p GatewayProfile) bool { return p.ID == string(id) }); i >= 0 {
		return &g.Profiles[i]
	}
	return nil
}

// Add returns the profile as it is stored. A repeat finds the first one.
func (g *GatewayProfiles) Add(profile GatewayProfile) (GatewayProfile, error) {
	for _, saved := range g.Profiles {
		if saved.Label == profile.Label && saved.Mode == profile.Mode && saved.URL == profile.URL {
			return saved, nil
		}
	}
	if len(g.Profiles) >= maxGatewayProfiles {
		return profile, fault.New(fault.Conflict, "too_many_gateway_profiles", "An account has at most %d gateway profiles. Delete one first.", maxGatewayProfiles).
			With("limit", maxGatewayProfiles)
	}
	g.Profiles = append(g.Profiles, profile)
	return profile, nil
}

// GatewayUse says that a profile is active or pending on a device, so that changing one need not read the fleet.
type GatewayUse struct {
	ProfileID wire.String `json:"profileId"`
	DeviceID  string      `json:"deviceId"`
}

// Key implements table.Record.
func (u GatewayUse) Key() table.Key {
	return table.Key{Partition: "gatewayuse#" + string(u.ProfileID), Sort: u.DeviceID}
}

// GatewayUses lists the profiles that the device depends on.
func (d Device) GatewayUses() (uses []GatewayUse) {
	for _, id := range []wire.String{d.GatewaySelection.ActiveProfileID, d.GatewaySelection.PendingProfileID} {
		if id != "" && !d.Revoked() {
			uses = append(uses, GatewayUse{ProfileID: id, DeviceID: d.ID})
		}
	}
	return uses
}
