package codex

import (
	"cmp"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/shared/protocol"
)

// A terminal's settings can be any mix of Codex's. These find the nearest of ours.

// storedSettings reads a rollout's row.
func storedSettings(stored gjson.Result) (settings agent.Settings, resumeMode string) {
	settings.Model = stored.Get("model").Str
	settings.InteractionMode = interactionOf(stored.Get("collaboration_mode.mode"))
	if approval := stored.Get("approval_policy"); approval.Exists() {
		sandbox := cmp.Or(stored.Get("sandbox_policy.type").Str, stored.Get("sandbox_policy.mode").Str, sandboxOfProfile(stored))
		settings.RuntimeMode, resumeMode = nearestMode(approval.Str, stored.Get("approvals_reviewer").Str, sandbox)
	}
	return settings, resumeMode
}

// liveSettings reads what the daemon says of a conversation.
func liveSettings(live gjson.Result) agent.Settings {
	sandbox := cmp.Or(live.Get("sandbox.type").Str, live.Get("sandboxPolicy.type").Str)
	mode, _ := nearestMode(live.Get("approvalPolicy").Str, live.Get("approvalsReviewer").Str, sandbox)
	interaction := cmp.Or(interactionOf(live.Get("collaborationMode.mode")), protocol.InteractionDefault)
	return agent.Settings{RuntimeMode: mode, InteractionMode: interaction, Model: live.Get("model").Str}
}

func interactionOf(mode gjson.Result) string {
	switch mode.Str {
	case "":
		return ""
	case protocol.InteractionPlan:
		return protocol.InteractionPlan
	default:
		return protocol.InteractionDefault
	}
}

// sandboxOfProfile returns nothing for a profile that confines nothing.
func sandboxOfProfile(stored gjson.Result) string {
	files := stored.Get("permission_profile.file_system")
	if files.Get("type").Str != "restricted" {
		return ""
	}
	sandbox := "read-only"
	for _, path := range files.Get(`entries.#(access=="write")#.path`).Array() {
		switch special := path.Get("value.kind").Str; {
		case special == "root":
			return ""
		case special == "project_roots", special == "" && path.Get("path").Str == stored.Get("cwd").Str:
			sandbox = "workspace-write"
		}
	}
	return sandbox
}

// nearestMode shows a mode that allows no less than the terminal does. If that allows more, resumeMode is one that does not.
func nearestMode(approval, reviewer, sandbox string) (shown, resumeMode string) {
	readOnly := sandbox == "read-only" || sandbox == "readOnly"
	confined := readOnly || sandbox == "workspace-write" || sandbox == "workspaceWrite"
	byModel := reviewer != "" && reviewer != "user"
	switch {
	case readOnly || approval == "untrusted":
		resumeMode = protocol.ModeApprovalRequired
	case approval == "never" && !confined:
		resumeMode = protocol.ModeFullAccess
	case byModel && approval != "never":
		resumeMode = protocol.ModeAuto
	default:
		resumeMode = protocol.ModeAcceptEdits
	}
	switch {
	case approval == "never" || !confined:
		shown = protocol.ModeFullAccess
	case byModel:
		shown = protocol.ModeAuto
	default:
		shown = resumeMode
	}
	if resumeMode == shown {
		return shown, ""
	}
	return shown, resumeMode
}
