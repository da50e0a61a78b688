package codex

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

// mode is one of our runtime modes in Codex's words.
type mode struct {
	name, approvalPolicy, reviewer string
	// sandbox is how a request names it, and sandboxType how a reply does.
	sandbox, sandboxType string
}

// modes always name the reviewer: for some accounts Codex's default is a model, and then no card would come.
var modes = []mode{
	{protocol.ModeApprovalRequired, "untrusted", "user", "read-only", "readOnly"},
	{protocol.ModeAcceptEdits, "on-request", "user", "workspace-write", "workspaceWrite"},
	{protocol.ModeAuto, "on-request", "auto_review", "workspace-write", "workspaceWrite"},
	{protocol.ModeFullAccess, "never", "user", "danger-full-access", "dangerFullAccess"},
}

func modeNamed(name string) (mode, bool) {
	at := slices.IndexFunc(modes, func(m mode) bool { return m.name == name })
	if at < 0 {
		return mode{}, false
	}
	return modes[at], true
}

func noSuchMode(name string) string { return fmt.Sprintf("Codex has no %q mode.", name) }

// holdsIn reports whether Codex has opened a conversation in this mode.
func (m mode) holdsIn(opened gjson.Result) bool {
	return opened.Get("approvalPolicy").Str == m.approvalPolicy &&
		opened.Get("approvalsReviewer").Str == m.reviewer &&
		opened.Get("sandbox.type").Str == m.sandboxType
}

// allowedModes names the modes that an administrator's requirements leave.
func allowedModes(requirements gjson.Result) []string {
	allows := func(list, value string) bool {
		allowed := requirements.Get(list)
		return !allowed.IsArray() || slices.Contains(texts(allowed), value)
	}
	names := []string{}
	for _, m := range modes {
		if allows("allowedApprovalPolicies", m.approvalPolicy) &&
			allows("allowedApprovalsReviewers", m.reviewer) &&
			allows("allowedSandboxModes", m.sandbox) {
			names = append(names, m.name)
		}
	}
	return names
}
