package device

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	maxProfileID   = 64
	maxDescription = 500
)

// CustomProfile is a set of capabilities that an owner has named.
type CustomProfile struct {
	policy.Profile
	UserID      string    `json:"userId"`
	Label       string    `json:"label"`
	Description string    `json:"description"`
	CreatedAt   wire.Time `json:"createdAt"`
	UpdatedAt   wire.Time `json:"updatedAt"`
}

// ProfileKey locates a custom profile, by its id in any case.
func ProfileKey(userID, id string) table.Key {
	return table.Key{Partition: userID, Sort: "profile#" + strings.ToLower(id)}
}

// Profiles selects an account's custom profiles.
func Profiles(userID string) table.Query {
	return table.Query{Partition: userID, Prefix: ProfileKey(userID, "").Sort}
}

// Key implements table.Record.
func (p CustomProfile) Key() table.Key { return ProfileKey(p.UserID, p.ID) }

// CheckProfileID refuses an id that could not stand in a path.
func CheckProfileID(id string) error {
	if strings.Trim(id, ".") == "" || strings.ContainsFunc(id, func(r rune) bool { return r == '/' || unicode.IsControl(r) }) {
		return fault.Field("id", "is required, and must be one line of text with no slash")
	}
	return wire.Limit("id", id, maxProfileID)
}

// ProfilePatch changes the keys that it holds.
type ProfilePatch struct {
	Label        wire.Patch[wire.String] `json:"label,omitzero" doc:"By default the id."`
	Description  wire.Patch[wire.String] `json:"description,omitzero"`
	Capabilities []policy.Capability     `json:"capabilities,omitempty" doc:"Required of a new profile. It may be empty."`
}

// Edit returns the profile with the patch applied.
func (p CustomProfile) Edit(patch ProfilePatch, now wire.Time) (CustomProfile, error) {
	set(&p.Label, patch.Label, "")
	set(&p.Description, patch.Description, "")
	p.Label = cmp.Or(p.Label, p.ID)
	p.Description = cmp.Or(p.Description, "A custom profile.")
	p.UpdatedAt = now
	if patch.Capabilities != nil {
		p.Capabilities = []policy.Capability{}
	}
	if p.Capabilities == nil {
		return p, fault.Field("capabilities", "is required and must be a list")
	}
	for _, given := range patch.Capabilities {
		name := policy.Capability(strings.ToLower(strings.TrimSpace(string(given))))
		if !slices.Contains(policy.AllCapabilities, name) {
			return p, fault.Field("capabilities", "has %.40q, which is not one of %s", given, policy.AllCapabilities)
		}
		if !p.Can(name) {
			p.Capabilities = append(p.Capabilities, name)
		}
	}
	if err := wire.Limit("label", p.Label, wire.MaxLabel); err != nil {
		return p, err
	}
	return p, wire.Limit("description", p.Description, maxDescription)
}

// ProfileView is a profile as the API shows it.
type ProfileView struct {
	ID           string              `json:"id"`
	Label        string              `json:"label"`
	Description  string              `json:"description"`
	Capabilities []policy.Capability `json:"capabilities"`
	BuiltIn      bool                `json:"builtin"`
	CreatedAt    wire.Time           `json:"createdAt" nullable:"true"`
	UpdatedAt    wire.Time           `json:"updatedAt" nullable:"true"`
}

// View shows the profile.
func (p CustomProfile) View() ProfileView {
	return ProfileView{ID: p.ID, Label: p.Label, Description: p.Description, Capabilities: p.Capabilities, CreatedAt: p.CreatedAt, UpdatedAt: p.UpdatedAt}
}

// BuiltInProfiles shows those that every account has, the default first.
func BuiltInProfiles() []ProfileView {
	views := []ProfileView{
		{ID: policy.DefaultProfile, Label: "Agent controller", Description: "Sends prompts, media and shell commands, stops agents, and answers them."},
		{ID: policy.ReadOnlyProfile, Label: "Read only", Description: "Shows what agents are doing, and changes nothing."},
		{ID: policy.PowerProfile, Label: "Power controller", Description: "An agent controller that can also approve for a whole session."},
	}
	for i, view := range views {
		profile, _ := policy.BuiltIn(view.ID)
		views[i].Capabilities = profile.Capabilities
		views[i].BuiltIn = true
	}
	return views
}
