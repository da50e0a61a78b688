//go:build linux

package agents

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/agents/model"
)

// Each daemon copies Codex as it starts, so these tests are few and long.

const codexDialog = "Would you like to"

func codexDesk(t *testing.T) *laptop {
	l := only(t, codexOtherModel)
	l.setUpCodex("model = 'stand-in'\nsandbox_mode = 'read-only'\napproval_policy = 'on-request'")
	l.trustForCodex(l.project)
	l.connect()
	return l
}

func (l *laptop) trustForCodex(folder string) {
	l.addToCodexConfig(fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'", folder))
}

func (l *laptop) openCodex(folder string, args ...string) terminal {
	l.t.Helper()
	term := l.openTerminal(folder, append([]string{"codex"}, args...)...)
	term.displays("stand-in")
	return term
}

func (l *laptop) codexThreads() []gjson.Result { return l.snapshot().Get("threads").Array() }

func (th thread) codexRests(state string) {
	th.t.Helper()
	th.awaitNoCard()
	th.shows("latestTurn.state", state)
}

func (term terminal) codexAsks(cue string) gjson.Result {
	term.t.Helper()
	term.enter(cue)
	term.displays(codexDialog)
	card := term.card()
	assert.True(term.t, term.holdsBackPush(card))
	return card
}

func (term terminal) codexStopsAsking() {
	term.t.Helper()
	until(term.t, "the dialog has closed", func() bool { return !strings.Contains(term.screen(), codexDialog) })
}

func TestACodexTerminalsRequestsAreAnsweredFromEitherSide(t *testing.T) {
	l := codexDesk(t)
	term := l.openCodex(l.project, "@@say hello")
	th := l.titled("@@say hello")
	th.codexRests("completed")
	assert.Equal(t, []string{"user: @@say hello", "assistant: hello"}, th.words())
	assert.Equal(t, "approval-required", th.read().Get("runtimeMode").Str)

	t.Log("the phone answers first")
	card := term.codexAsks("@@run touch phone.txt")
	assert.Equal(t, "touch phone.txt", card.Get("detail").Str)
	th.decide(card, "accept")
	term.codexStopsAsking()
	th.codexRests("completed")
	assert.FileExists(t, l.inProject("phone.txt"))
	assert.Equal(t, `["completed"]`, th.history().Get(`#(kind=="command")#.status`).Raw, "the stream and the file give one entry")
	assert.Empty(t, th.settled(card).Get("answeredIn").Str)

	t.Log("the keyboard answers first")
	card = term.codexAsks("@@run touch keys.txt")
	term.press("y")
	th.codexRests("completed")
	assert.FileExists(t, l.inProject("keys.txt"))
	assert.Equal(t, "terminal", th.settled(card).Get("answeredIn").Str)

	t.Log("Escape")
	term.codexAsks("@@run touch never.txt")
	term.press("Escape")
	th.codexRests("interrupted")
	assert.NoFileExists(t, l.inProject("never.txt"))

	t.Log("both at once")
	card = term.codexAsks("@@run touch race.txt")
	declining := th.accepted(th.post(th.route("/approvals/"+url.PathEscape(card.Get("id").Str)), with(object{"decision": "decline"})))
	term.press("y")
	declining.reaches("completed", "failed")
	th.codexRests("completed")
	_, err := os.Stat(l.inProject("race.txt"))
	assert.Equal(t, err != nil, declining.read().Get("status").Str == "completed", "the decline counts exactly if nothing ran")
	term.press("C-u") // the key, if it came too late

	t.Log("a patch begins to wait while the connector is away, and outlasts another restart")
	l.killConnector()
	term.enter("@@edit patch.txt")
	term.displays(codexDialog)
	l.startConnector()
	card = l.card()
	assert.Contains(t, card.Get("diff").Str, "+hello")
	l.killConnector()
	l.startConnector()
	th.decide(card, "accept")
	th.codexRests("completed")
	assert.FileExists(t, l.inProject("patch.txt"))
	assert.Equal(t, `["completed"]`, th.history().Get(`#(kind=="file-change")#.status`).Raw)

	t.Log("a command begins to wait while the connector is away, and the phone interrupts")
	l.killConnector()
	term.enter("@@run touch late.txt")
	term.displays(codexDialog)
	l.startConnector()
	card = l.card()
	th.step("command", "running")
	th.control("interrupt").reaches("completed")
	th.codexRests("interrupted")
	term.codexStopsAsking()
	assert.Empty(t, th.settled(card).Get("answeredIn").Str)
	assert.NoFileExists(t, l.inProject("late.txt"))

	t.Log("the terminal is killed, and the daemon still waits")
	card = term.codexAsks("@@run touch orphan.txt")
	l.killProcess(l.findProcess(func(p running) bool { return p.parent == term.pid() }))
	th.decide(card, "accept")
	th.codexRests("completed")
	assert.FileExists(t, l.inProject("orphan.txt"))
}

func TestThePhoneDrivesOneOfSeveralCodexTerminals(t *testing.T) {
	l := codexDesk(t)
	private := filepath.Join(l.home, "private")
	l.makeRepository(private)
	l.trustForCodex(private)
	term := l.openCodex(l.project, "@@say one")
	th := l.titled("@@say one")
	l.openCodex(private, "@@run touch secret.txt").displays(codexDialog)
	l.openCodex(l.project, "--sandbox", "workspace-write", "@@say two")
	other := l.titled("@@say two")

	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	encoded := base64.StdEncoding.EncodeToString(picture.Bytes())
	upload := l.post("/v1/media", object{"kind": "image", "contentType": "image/png", "dataBase64": encoded})
	shown := object{"type": "agent_prompt", "text": "@@say from afar", "mediaUploadIds": []string{upload.Get("media.id").Str}}
	assert.Equal(t, "from afar", th.intend(shown, keepMode).reply())
	assert.Contains(t, l.model.Heard(), model.Heard{Cue: "say from afar", Model: "stand-in", Pictures: 1})
	term.displays("@@say from afar")

	t.Log("steering")
	th.send("@@run touch steered.txt", keepMode)
	card := l.card()
	steering := th.send("@@say steered", keepMode, object{"steer": true})
	steering.reaches("dispatched")
	th.decide(card, "decline")
	assert.Equal(t, "steered", steering.reply())
	assert.NoFileExists(t, l.inProject("steered.txt"))
	th.step("command", "declined")

	t.Log("an interrupt")
	holding := th.send("@@hold never", keepMode)
	term.displays("@@hold never")
	th.shows("latestTurn.state", "running")
	th.control("interrupt").reaches("completed")
	holding.reaches("cancelled")

	t.Log("a question and a plan")
	term.enter("/plan")
	th.shows("interactionMode", "plan")
	asking := th.send("@@ask", keepMode)
	card = l.card()
	term.displays("Which colour?")
	answer := object{"type": "user_input_response", "requestId": card.Get("id").Str, "answers": object{"colour": "Blue"}}
	th.intend(answer).reaches("completed")
	assert.Contains(t, asking.reply(), "Blue")
	l.awaitNoCard()
	th.send("@@plan", keepMode).reaches("completed")
	th.decide(l.card(), "accept")
	th.shows("interactionMode", "default")
	term.displays("The plan is approved")
	th.codexRests("completed")

	t.Log("a subagent's request")
	th.send("@@delegate run touch helped.txt", keepMode)
	card = l.card()
	assert.Equal(t, "touch helped.txt", card.Get("detail").Str)
	term.displays(codexDialog)
	th.decide(card, "accept") // Codex leaves a subagent's dialog up, though it has acted
	until(t, "it has run", func() bool { _, err := os.Stat(l.inProject("helped.txt")); return err == nil })

	t.Log("a prompt sets its mode")
	other.shows("runtimeMode", "auto-accept-edits")
	other.send("@@edit free.txt", keepMode).reply()
	assert.FileExists(t, l.inProject("free.txt"))
	editing := other.send("@@edit asked.txt")
	other.decide(l.card(), "decline")
	assert.Equal(t, "approval-required", editing.reaches("completed").Get("runtimeMode").Str)
	assert.NoFileExists(t, l.inProject("asked.txt"))
	other.shows("runtimeMode", "approval-required")

	assert.Equal(t, []string{"user: @@say two", "assistant: two", "user: @@edit free.txt"}, other.words()[:3])
	assert.NotContains(t, th.words(), "assistant: two")
	assert.Len(t, l.codexThreads(), 2)
	assert.Empty(t, l.cards())
	assert.NotContains(t, l.snapshot().Raw, "secret")
}

func TestACodexSessionMovesBetweenATerminalAndUs(t *testing.T) {
	l := codexDesk(t)
	term := l.openCodex(l.project, "--no-daemon", "@@say alone")
	th := l.titled("@@say alone")
	th.codexRests("completed")
	waiting := th.send("@@recall", keepMode)
	until(t, "it says why the prompt waits", func() bool { return strings.Contains(th.read().Get("terminal.obstacle").Str, "prompts wait") })

	fork, forked := l.launch("@@recall", object{"forkOf": th.threadID})
	assert.Equal(t, "Earlier: say alone", forked.reply())
	assert.Equal(t, []string{"user: @@say alone", "assistant: alone"}, th.words())

	l.killProcess(l.findProcess(func(p running) bool { return p.parent == term.pid() }))
	assert.Equal(t, "Earlier: say alone", waiting.reply())
	assert.Equal(t, []string{"user: @@say alone", "assistant: alone", "user: @@recall", "assistant: Earlier: say alone"}, th.words())

	t.Log("a thread that we began goes on in a terminal")
	fork.control("stop").reaches("completed")
	th.control("stop").reaches("completed")
	ours := l.begin()
	term = l.openTerminal(l.project, filepath.Join(built, "agentctl"), "resume", ours.threadID)
	term.displays("• hello")
	term.enter("@@say desk")
	ours.replies("desk")
	assert.Equal(t, "back", ours.send("@@say back", keepMode).reply())
	term.displays("@@say back")
	assert.Equal(t, []string{"user: @@say hello", "assistant: hello", "user: @@say desk", "assistant: desk",
		"user: @@say back", "assistant: back"}, ours.words())
	assert.Len(t, l.codexThreads(), 3)
}
