// Package cards shows the inbox's items at a terminal, and answers them. Any kind is
// shown, from the fields that all share; only answering one needs an entry in kinds.
package cards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/core"
	"agentcontroller/shared/ident"
)

// shortID is what people type. It is hexadecimal, so that it never looks like a flag.
func shortID(item core.InboxItem) string { return ident.Hash(item.EnvironmentID + item.Key)[:8] }

// Names reports whether what was typed is one of the item's ids.
func Names(typed string, item core.InboxItem) bool {
	id := strings.TrimSpace(typed)
	return strings.EqualFold(id, shortID(item)) || id == item.ID || id == item.Key
}

// Describe indents all of an agent's text, so that none of it can pass for another item.
func Describe(item core.InboxItem) string {
	parts := slices.DeleteFunc(body(item), func(part string) bool { return part == "" })
	text := strings.TrimRight(strings.Join(parts, "\n"), "\n")
	return cli.OneLine(heading(item)) + "\n    " + strings.ReplaceAll(text, "\n", "\n    ")
}

func heading(item core.InboxItem) string {
	text := shortID(item) + "  " + cmp.Or(item.Title, item.Kind)
	if !item.Assessed() {
		text += " [not assessed]"
	} else if item.Level != "" && len(item.Questions) == 0 {
		text += fmt.Sprintf(" [%s risk]", item.Level)
	}
	if thread := cmp.Or(item.ThreadTitle, item.ThreadID); thread != "" {
		text += fmt.Sprintf(" in %q", thread)
	}
	if item.EnvironmentLabel != "" {
		text += " on " + item.EnvironmentLabel
	}
	return text
}

func body(item core.InboxItem) (parts []string) {
	_, known := kinds[item.Kind]
	if (!known || item.OnlyInTerminal) && item.Summary != item.Detail {
		parts = append(parts, item.Summary)
	}
	if len(item.Questions) == 0 {
		parts = append(parts, item.Detail, item.Diff)
	}
	if item.DeviceLabel != "" {
		parts = append(parts, "Sent by "+cli.OneLine(item.DeviceLabel))
	}
	if call := item.Approval; call != nil {
		parts = append(parts, "Tool: "+call.ToolRef, "Account: "+call.Account.Or(call.ConnectionName))
	}
	for _, question := range item.Questions {
		parts = append(parts, question.Question.Question)
		for i, option := range question.Options {
			parts = append(parts, fmt.Sprintf("  %d. %s  %s", i+1, option.Label, option.Description))
		}
	}
	parts = append(parts, item.RiskReason)
	if item.Consequence != nil {
		parts = append(parts, item.Consequence.Text)
	}
	if item.OutsideSandbox {
		parts = append(parts, "This runs outside the agent's sandbox.")
	}
	if item.Truncated {
		parts = append(parts, "Only the start is shown.")
	}
	if item.Stale {
		parts = append(parts, "Its machine, or what runs its agent, is away.")
	}
	if item.OnlyInTerminal {
		parts = append(parts, "Answer it in its terminal.")
	} else if !known {
		parts = append(parts, "Answer it in the console.")
	}
	return parts
}
