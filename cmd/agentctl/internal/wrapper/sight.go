package wrapper

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentcontroller/connector/terminals"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

const (
	obstacleDraft     = "There is a draft in its terminal, so prompts wait until that is sent or cleared."
	obstacleTyping    = "Someone is typing in its terminal, so prompts wait until they stop."
	obstacleNoBox     = "Its terminal shows a dialog, a menu or something other than the prompt box, so prompts wait until that is closed."
	obstacleNoMode    = "Its terminal does not show which mode it is in, so prompts wait until it does."
	obstacleSuspended = "It is suspended in its terminal, so prompts wait until it is brought back with fg."

	promptMark = "❯"
	// firstColumn is where the cursor stands in an empty box.
	firstColumn = 2
	// nearRows is how far above the box its notices are.
	nearRows = 8
	// minScrolledRows is the height of the lowest box that scrolls.
	minScrolledRows = 3
)

// footerModes has the footer's words for each mode. Plan mode leaves the runtime mode open.
var footerModes = map[string]terminals.Screen{
	"manual mode":        {RuntimeMode: protocol.ModeApprovalRequired, InteractionMode: protocol.InteractionDefault},
	"don't ask":          {RuntimeMode: protocol.ModeApprovalRequired, InteractionMode: protocol.InteractionDefault},
	"accept edits":       {RuntimeMode: protocol.ModeAcceptEdits, InteractionMode: protocol.InteractionDefault},
	"auto mode":          {RuntimeMode: protocol.ModeAuto, InteractionMode: protocol.InteractionDefault},
	"bypass permissions": {RuntimeMode: protocol.ModeFullAccess, InteractionMode: protocol.InteractionDefault},
	"plan mode":          {InteractionMode: protocol.InteractionPlan},
}

var (
	modePattern    = lazy.Regexp(`[⏵⏸] ([a-z' ]+?) on\b`)
	spinnerPattern = lazy.Regexp(`(?m)^[·✢✳✶✻✽*] .*…`)
	// requestPattern finds an approval, a plan or a question, and none of the user's own menus.
	requestPattern = lazy.Regexp(`(?s)(Do you want to|Would you like to).*❯ \d+\.|❯ \d+\..*Chat about this`)
)

// sight is what a picture of Claude Code means.
type sight struct {
	terminals.Screen
	// hasBox is true if the prompt box has the keys. draft is what that holds, without white space.
	hasBox, empty bool
	draft         string
	// working is true while a turn runs, asking while it waits in a dialog, and surveying while a lone digit would rate the session.
	working, asking, surveying bool
}

func read(p picture) sight {
	top, bottom, found := findBox(p)
	if !found {
		return sight{Screen: terminals.Screen{Obstacle: obstacleNoBox}, asking: requestPattern().MatchString(strings.Join(p.rows, "\n"))}
	}
	above := strings.Join(p.rows[max(top-nearRows, 0):max(top, 0)], "\n")
	footer := strings.Join(p.rows[bottom+1:], "\n")
	seen := sight{
		hasBox:    true,
		working:   strings.Contains(footer, "esc to interrupt") || spinnerPattern().MatchString(above),
		surveying: strings.Contains(above, "0: Dismiss"),
	}
	if modes := modePattern().FindAllStringSubmatch(footer, -1); modes != nil {
		seen.Screen = footerModes[modes[len(modes)-1][1]] // the user's own status line comes first
	}
	shown := boxText(p.rows[top+1 : bottom])
	seen.draft = boxText(p.bright[top+1 : bottom])
	atStart := p.cursorY == top+1 && p.cursorX == firstColumn && strings.HasPrefix(p.rows[top+1], promptMark)
	// The cursor lights up the first letter of a placeholder.
	if atStart && seen.draft != shown && utf8.RuneCountInString(seen.draft) == 1 {
		seen.draft = ""
	}
	seen.empty = atStart && seen.draft == ""
	switch {
	case !seen.empty:
		seen.Obstacle = obstacleDraft
	case seen.InteractionMode == "":
		seen.Obstacle = obstacleNoMode
	}
	return seen
}

// findBox returns the rows of the last two rules, if they have the prompt and the cursor between them, and no list is open below.
func findBox(p picture) (top, bottom int, found bool) {
	bottom = lastRule(p.rows)
	top = lastRule(p.rows[:max(bottom, 0)])
	if p.cursorY <= top || p.cursorY >= bottom {
		return 0, 0, false
	}
	// A tall draft scrolls the mark out of sight, and perhaps the top rule. The mode below it then tells it from a dialog.
	outdented := func(row string) bool { return row != "" && !strings.HasPrefix(row, "  ") }
	scrolled := bottom-top > minScrolledRows && !slices.ContainsFunc(p.rows[top+1:bottom], outdented) &&
		slices.ContainsFunc(p.rows[bottom+1:], modePattern().MatchString)
	marked := top >= 0 && strings.HasPrefix(p.rows[top+1], promptMark)
	if !marked && !scrolled {
		return 0, 0, false
	}
	chosen := func(row string) bool { return strings.HasPrefix(strings.TrimSpace(row), promptMark) }
	return top, bottom, !slices.ContainsFunc(p.rows[bottom+1:], chosen)
}

// lastRule returns -1 if there is none. A rule may carry the session's name.
func lastRule(rows []string) int {
	for y, row := range slices.Backward(rows) {
		if strings.HasPrefix(row, "───") && strings.HasSuffix(row, "─") {
			return y
		}
	}
	return -1
}

func boxText(rows []string) string {
	return withoutSpace(strings.TrimPrefix(strings.Join(rows, ""), promptMark))
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
