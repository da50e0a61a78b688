package policy

import "slices"

// Capability is a kind of thing that a caller may ask for.
type Capability string

// The capabilities.
const (
	Status             Capability = "status"
	AgentPrompt        Capability = "agent_prompt"
	MediaPrompt        Capability = "media_prompt"
	SessionControl     Capability = "session_control"
	ApprovalResponse   Capability = "approval_response"
	PersistentApproval Capability = "approval_response_persistent"
	UserInputResponse  Capability = "user_input_response"
	ShellInput         Capability = "shell_input"
	ThreadCreate       Capability = "thread_create"
	TerminalInput      Capability = "terminal_input"
)

// AllCapabilities is what a custom profile may hold.
var AllCapabilities = []Capability{
	Status, AgentPrompt, MediaPrompt, SessionControl, ApprovalResponse, PersistentApproval, UserInputResponse, ShellInput, ThreadCreate, TerminalInput,
}

// Ids of the built-in profiles.
const (
	DefaultProfile  = "agent-controller"
	ReadOnlyProfile = "read-only"
	// PowerProfile is also the one that owners act under.
	PowerProfile = "power-controller"
)

// Profile is what a device may do.
type Profile struct {
	ID           string       `json:"id"`
	Capabilities []Capability `json:"capabilities"`
}

// Can reports whether the profile has the capability.
func (p Profile) Can(capability Capability) bool { return slices.Contains(p.Capabilities, capability) }

// BuiltIn returns a built-in profile. For any other id it returns false and
// what an unresolvable profile acts as: read-only.
func BuiltIn(id string) (Profile, bool) {
	standard := []Capability{Status, AgentPrompt, MediaPrompt, SessionControl, ApprovalResponse, UserInputResponse, ShellInput, ThreadCreate}
	switch id {
	case DefaultProfile:
		return Profile{ID: id, Capabilities: standard}, true
	case PowerProfile:
		return Profile{ID: id, Capabilities: append(standard, PersistentApproval)}, true
	default:
		return Profile{ID: ReadOnlyProfile, Capabilities: []Capability{Status}}, id == ReadOnlyProfile
	}
}
