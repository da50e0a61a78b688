package wrapper

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/terminals"
	"agentcontroller/shared/protocol"
)

const (
	rule     = "────────────────────\r\n"
	manual   = "  ⏸ manual mode on · ? for shortcuts"
	approval = "\x1b[2J\x1b[H" + rule + " Do you want to proceed?\r\n ❯ 1. Yes\r\n   2. No\r\n Esc to cancel"
	// here marks where the cursor is left.
	here = "\x1b7"
)

func box(line, footer string) string {
	return "\x1b[2J\x1b[H" + rule + line + "\r\n" + rule + footer + "\x1b8"
}

func sightOf(output string) sight {
	s := newScreen()
	for i := range len(output) {
		s.write([]byte{output[i]})
	}
	return read(s.picture())
}

func TestOnlyAnEmptyPromptBoxIsNoObstacle(t *testing.T) {
	empty := box("❯\u00a0"+here, manual)
	for name, c := range map[string]struct{ output, obstacle string }{
		"empty":                  {empty, ""},
		"placeholder":            {box("❯ "+here+"\x1b[7mT\x1b[0;2mry this\x1b[0m", manual), ""},
		"title":                  {empty + "\x1b]0;✳ Claude Code\a", ""},
		"queries":                {"\x1b[c\x1b[6n\x1b]11;?\a" + empty, ""},
		"draft":                  {box("❯ 你好"+here, manual), obstacleDraft},
		"one letter, at start":   {box("❯ "+here+"\x1b[7ma\x1b[0m", manual), obstacleDraft},
		"spaces":                 {box("❯   "+here, manual), obstacleDraft},
		"draft on a later line":  {box("❯ "+here+"\r\n  more", manual), obstacleDraft},
		"a draft that scrolls":   {box("  b\r\n  c\r\n  d"+here, manual), obstacleDraft},
		"a field in a dialog":    {box("  b\r\n  c\r\n  d"+here, "  Esc to cancel"), obstacleNoBox},
		"taller than the window": {box("❯ "+strings.Repeat("a\r\n  ", 40)+"b", manual) + "\x1b[22;4H", obstacleDraft},
		"shell mode":             {box("! "+here, manual), obstacleNoBox},
		"dialog":                 {approval, obstacleNoBox},
		"a box in a reply":       {box("❯ ", manual+"\r\n"+here), obstacleNoBox},
		"a list below":           {box("❯ "+here, manual+"\r\n  ❯ one"), obstacleNoBox},
		"blank":                  {"", obstacleNoBox},
		"unknown mode":           {box("❯ "+here, "  ⏵⏵ daring mode on"), obstacleNoMode},
	} {
		assert.Equal(t, c.obstacle, sightOf(c.output).Obstacle, name)
	}
}

func TestTheFooterGivesTheMode(t *testing.T) {
	for footer, want := range map[string][2]string{
		manual:                             {protocol.ModeApprovalRequired, "default"},
		"  ⏵⏵ accept edits on (shift+tab)": {protocol.ModeAcceptEdits, "default"},
		"  ⏵⏵ auto mode on":                {protocol.ModeAuto, "default"},
		"  ⏸ plan mode on":                 {"", "plan"},
		manual + "\r\n  ⏵⏵ bypass permissions on": {protocol.ModeFullAccess, "default"},
	} {
		seen := sightOf(box("❯ "+here, footer))
		assert.Equal(t, want, [2]string{seen.RuntimeMode, seen.InteractionMode}, footer)
	}
}

func TestAModelThatFailsGoesBlankAndRecovers(t *testing.T) {
	s := newScreen()
	s.write([]byte(box("❯ "+here, manual)))
	s.queue(func() { panic("a fault in the emulator") })
	assert.Equal(t, obstacleNoBox, read(s.picture()).Obstacle)
	s.write([]byte(box("❯ "+here, manual)))
	assert.Empty(t, read(s.picture()).Obstacle)
}

// program records its keys, and draws its next screen at each.
type program struct {
	typist  *typist
	screens []string
	keys    strings.Builder
}

func (p *program) Write(keys []byte) (int, error) {
	if len(p.screens) > 0 {
		p.typist.sawOutput([]byte(p.screens[0]))
		p.screens = p.screens[1:]
	}
	return p.keys.Write(keys)
}

func TestKeysGoOnlyWhereTheyAreMeant(t *testing.T) {
	empty, draft := box("❯ "+here, manual), box("❯ hi "+here, manual)
	working := box("❯ "+here, manual+" · esc to interrupt")
	hi := terminals.Keys{Prompt: "h\x1bi", RuntimeMode: protocol.ModeApprovalRequired}
	stop := terminals.Keys{Interrupt: true}
	pasted := pasteStart + "hi " + pasteEnd
	for name, c := range map[string]struct {
		screens            []string
		user               string
		keys               terminals.Keys
		result, wantedKeys string
	}{
		"a prompt":                {[]string{empty, draft, empty}, "", hi, terminals.Pressed, pasted + enter},
		"after a focus report":    {[]string{empty, empty, draft, empty}, "\x1b[I", hi, terminals.Pressed, "\x1b[I" + pasted + enter},
		"after the user's key":    {[]string{empty}, "\x1b[D", hi, terminals.NotPressed, "\x1b[D"},
		"a dialog is open":        {[]string{approval}, "", hi, terminals.NotPressed, ""},
		"a dialog opens between":  {[]string{empty, approval}, "", hi, terminals.Unsure, pasted},
		"the mode has changed":    {[]string{box("❯ "+here, "⏵⏵ auto mode on")}, "", hi, terminals.NotPressed, ""},
		"nothing to interrupt":    {[]string{empty}, "", stop, terminals.NotPressed, ""},
		"an approval interrupted": {[]string{approval, draft}, "", stop, terminals.Pressed, escape},
		"a prompt is given back":  {[]string{working, draft}, "", stop, terminals.Pressed, escape + ctrlC},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := &program{screens: c.screens[1:]}
			p.typist = newTypist(p)
			p.typist.sawOutput([]byte(c.screens[0]))
			if c.user != "" {
				p.typist.passOn([]byte(c.user))
			}
			assert.Equal(t, c.result, p.typist.press(c.keys))
			assert.Equal(t, c.wantedKeys, p.keys.String())
		})
	}
}
