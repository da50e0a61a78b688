//go:build linux

package agents

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/terminals"
)

func newWrapperLaptop(t *testing.T) *laptop {
	l := only(t, claudeCode)
	l.onboardClaude(l.project)
	l.write("claude/settings.json", `{"model":"sonnet","skipDangerousModePermissionPrompt":true}`)
	return l
}

// wrapped starts agentctl claude from a shell, and has a first turn at the keyboard.
func (l *laptop) wrapped(mode string) terminal {
	term := l.openTerminal(l.project, "bash", "--norc")
	term.enter(filepath.Join(built, "agentctl") + " claude --permission-mode " + mode)
	term.displays("for agents")
	term.enter("@@say first ")
	until(l.t, "the model has the first prompt", func() bool { return len(l.model.Heard()) == 1 })
	return term
}

func (l *laptop) onlyThread() thread {
	l.t.Helper()
	until(l.t, "there is one thread", func() bool { return l.snapshot().Get("threads.#").Int() == 1 })
	return thread{l, l.snapshot().Get("threads.0.id").Str}
}

func (th thread) isObstructedBy(words string) {
	th.t.Helper()
	until(th.t, "the obstacle is "+words, func() bool { return strings.Contains(th.read().Get("terminal.obstacle").Str, words) })
}

func (th thread) timesHeard(cue string) int {
	return len(slices.DeleteFunc(th.heard(th.threadID), func(heard string) bool { return strings.TrimSpace(heard) != cue }))
}

func TestWrapperTypesOnlyIntoAnEmptyPromptBox(t *testing.T) {
	l := newWrapperLaptop(t)
	term := l.wrapped("default")
	l.connect()
	th := l.onlyThread()
	assert.Contains(t, th.send("@@say from afar").reply(), "from afar")

	term.draft("half a thought")
	th.isObstructedBy("draft")
	waiting := th.send("@@say after the draft")
	term.press("C-u")
	assert.Contains(t, waiting.reply(), "after the draft")

	term.enter("/model")
	term.displays("Select model")
	th.isObstructedBy("menu")
	th.send("@@run touch a.txt")
	term.displays("Select model")
	term.press("Escape")
	term.displays("Do you want to")
	behind := th.send("@@say behind the dialog")
	behind.reaches("queued", "dispatched")
	term.displays("Do you want to")
	term.press("Escape")
	assert.Contains(t, behind.reply(), "behind the dialog")
	assert.NoFileExists(t, l.inProject("a.txt"))

	term.press("C-z")
	term.displays("Stopped")
	th.isObstructedBy("suspended")
	waiting = th.send("@@say back again")
	term.enter("fg")
	assert.Contains(t, waiting.reply(), "back again")
	for _, cue := range []string{"@@say from afar", "@@say after the draft", "@@say behind the dialog", "@@say back again"} {
		assert.Equal(t, 1, th.timesHeard(cue), cue)
	}
	assert.NotContains(t, th.history().Raw, "half a thought")
}

func TestWrapperTypesAnyTextAsOnePrompt(t *testing.T) {
	for name, fullScreen := range map[string]string{"full screen": "1", "inline": "0"} {
		t.Run(name, func(t *testing.T) { typeAnyText(t, fullScreen) })
	}
}

func typeAnyText(t *testing.T, fullScreen string) {
	l := newWrapperLaptop(t)
	l.setenv("CLAUDE_CODE_NO_FLICKER=" + fullScreen)
	l.write(l.inProject("notes.txt"), "notes")
	picture := filepath.Join(l.home, "a.gif")
	l.write(picture, "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")
	l.connect()
	l.wrapped("default")
	th := l.onlyThread()
	for _, text := range []string{"!touch a.txt", " /model", "\ufeff/clear", "exit", picture} {
		assert.Contains(t, th.send(text).reaches("failed").Raw, "did not run", text)
	}
	for _, text := range []string{
		"? @@say 你好\n\tsecond line\\", "# @@say escapes\n\x1b[201~\x1b\r!touch a.txt", "& @@say mention\nsee @not",
		"@@say picture\n" + picture, "@@say wide\n" + strings.Repeat("很长 and long, ", 150) + "👩‍💻",
		"@@say tall\n" + strings.Repeat("one of many lines\n", 400) + "the end",
	} {
		before := len(l.model.Heard())
		th.send(text).reply()
		require.Len(t, l.model.Heard(), before+1, text)
		assert.Zero(t, l.model.Heard()[before].Pictures, text)
		typed := strings.ReplaceAll(terminals.Typable(text), "\t", "    ")
		assert.Equal(t, typed, th.history().Get(`#(role=="user")#.text|@reverse|0`).Str)
	}
	assert.Contains(t, th.send("@@say huge\n"+strings.Repeat("a line of a log\n", 900)).reply(), "huge")
	assert.Contains(t, th.send("@@say last").reply(), "last")
	assert.Len(t, th.history().Get(`#(role=="user")#`).Array(), 9)
	assert.NoFileExists(t, l.inProject("a.txt"))
}

func TestWrapperInterruptsAndHeedsTheMode(t *testing.T) {
	l := newWrapperLaptop(t)
	l.connect()
	term := l.wrapped("default")
	th := l.onlyThread()
	th.send("@@silent never")
	until(t, "the model has it", func() bool { return th.timesHeard("@@silent never") == 1 })
	th.control("interrupt").reaches("completed")
	th.send("@@run touch a.txt")
	term.displays("Do you want to")
	th.control("interrupt").reaches("completed")
	assert.NoFileExists(t, l.inProject("a.txt"))

	term.displays("manual mode on")
	term.press("BTab")
	th.shows("runtimeMode", "auto-accept-edits")
	assert.Contains(t, th.send("@@say refused").reaches("failed").Raw, "mode_too_permissive")
	assert.Contains(t, th.send("@@say kept", keepMode).reply(), "kept")

	held := th.send("@@hold restart", keepMode)
	term.displays("@@hold restart") // most often it is still in the box
	l.killConnector()
	until(t, "the model has it", func() bool { return th.timesHeard("@@hold restart") == 1 })
	l.startConnector()
	l.model.Release("restart")
	assert.Contains(t, held.reply(), "last")
	th.send("@@say after", keepMode).reply()
	assert.Equal(t, 1, th.timesHeard("@@hold restart"))
	assert.Equal(t, 1, th.timesHeard("@@silent never"))
	assert.Zero(t, th.timesHeard("@@say refused"))
}

func TestWrapperPromptsABypassSessionOnlyWithFullAccess(t *testing.T) {
	l := newWrapperLaptop(t)
	l.connect()
	l.wrapped("bypassPermissions")
	th := l.onlyThread()
	th.shows("runtimeMode", "full-access")
	assert.Contains(t, th.send("@@say refused", keepMode).reaches("failed").Raw, "--allow-full-access")
	l.killConnector()
	l.connector = l.start("connect", "--allow-full-access")
	l.awaitLive()
	assert.Contains(t, th.send("@@say allowed", keepMode).reply(), "allowed")
	assert.Zero(t, th.timesHeard("@@say refused"))
}

func TestResumeOpensThePhonesThreadOnceItsTurnHasEnded(t *testing.T) {
	l := newWrapperLaptop(t)
	agentctl := filepath.Join(built, "agentctl")
	assert.Contains(t, l.start("resume").Exits(1).Stderr.String(), "needs a terminal")
	resume := func(args string) terminal {
		return l.openTerminal(l.home, "sh", "-c", `"$0" resume `+args+"; sleep 600", agentctl)
	}
	resume("").displays("no connector")
	l.connect()
	th := l.begin()
	resume("nothing like it").displays(`no thread "nothing like it"`)
	held := th.send("@@hold desk")
	until(t, "the model has it", func() bool { return th.timesHeard("@@hold desk") == 1 })
	term := resume(th.threadID)
	term.displays("Waiting for its turn to end.")
	l.model.Release("desk")
	assert.Contains(t, held.reply(), "last")
	term.displays("first last")
	term.enter("@@say at the desk")
	until(t, "the model has it", func() bool { return th.timesHeard("@@say at the desk") == 1 })
	recalled := th.send("@@recall", keepMode).reply()
	for _, cue := range []string{"hello", "hold desk", "at the desk"} {
		assert.Contains(t, recalled, cue)
	}
	term.displays("@@recall")
	assert.Equal(t, th.threadID, l.onlyThread().threadID)
	prompts := th.history().Get(`#(role=="user")#.text`)
	assert.Len(t, prompts.Array(), 4, prompts.Raw)
}
