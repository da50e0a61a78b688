//go:build linux

package agents

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/agents/model"
)

// showsDialog returns once that takes keys, which it does not at first.
func (term terminal) showsDialog() {
	term.t.Helper()
	term.displays("Do you want")
	time.Sleep(700 * time.Millisecond)
}

// hookedLaptop has Claude Code with our hook, and a connector.
func hookedLaptop(t *testing.T) *laptop {
	l := only(t, claudeCode)
	l.onboardClaude(l.project)
	l.connect()
	l.start("hooks", "install").Exits(0)
	return l
}

func (l *laptop) plainClaude(folder string, args ...string) terminal {
	l.t.Helper()
	term := l.openTerminal(folder, append([]string{"claude", "--permission-mode", "default"}, args...)...)
	term.displays("manual mode")
	return term
}

// titled waits for a thread to be listed.
func (l *laptop) titled(title string) thread {
	l.t.Helper()
	th := thread{laptop: l}
	until(l.t, "there is a thread "+title, func() bool {
		th.threadID = l.snapshot().Get(fmt.Sprintf(`threads.#(title==%q).id`, title)).Str
		return th.threadID != ""
	})
	return th
}

func (th thread) words() (said []string) {
	for _, entry := range th.history().Get(`#(kind=="message")#`).Array() {
		said = append(said, entry.Get("role").Str+": "+entry.Get("text").Str)
	}
	return said
}

func (th thread) replies(text string) {
	th.t.Helper()
	until(th.t, "the turn has ended with "+text, func() bool {
		now := th.read()
		return strings.Contains(now.Get("latestReply.text").Str, text) && now.Get("latestTurn.state").Str == "completed"
	})
}

func (th thread) settled(card gjson.Result) (approval gjson.Result) {
	th.t.Helper()
	until(th.t, "the request has closed", func() bool {
		approval = th.get(th.route("/approvals")).Get(fmt.Sprintf(`approvals.#(requestId==%q)`, card.Get("id").Str))
		return approval.Exists() && approval.Get("status").Str != "pending"
	})
	return approval
}

func (l *laptop) notified(kind string) int {
	return len(l.get("/v1/notifications?includeDismissed=true").Get(fmt.Sprintf(`notifications.#(kind==%q)#`, kind)).Array())
}

func (l *laptop) holdsBackPush(card gjson.Result) bool {
	return l.get("/v1/notifications").Get(fmt.Sprintf(`notifications.#(inboxKey==%q).attended`, card.Get("key").Str)).Bool()
}

// asks has the agent want to run a command, and waits for both its dialog and its card.
func (term terminal) asks(command string) gjson.Result {
	term.t.Helper()
	term.enter("@@run " + command)
	card := term.card()
	term.showsDialog()
	require.Equal(term.t, command, card.Get("detail").Str)
	return card
}

func TestClaudeCodesDialogsAreAnsweredFromEitherSide(t *testing.T) {
	l := hookedLaptop(t)
	term := l.plainClaude(l.project)

	card := term.asks("touch phone.txt")
	th := l.titled("@@run touch phone.txt")
	assert.Equal(t, "running", th.read().Get("latestTurn.state").Str)
	assert.True(t, l.holdsBackPush(card))
	th.decide(card, "accept")
	th.replies("Done")
	assert.FileExists(t, l.inProject("phone.txt"))
	assert.Empty(t, th.settled(card).Get("answeredIn").Str)
	assert.EqualValues(t, 0, th.step("command", "completed").Get("exitCode").Int())

	card = term.asks("touch declined.txt")
	th.decide(card, "decline", object{"message": "use the other one"})
	th.replies("use the other one")
	th.step("command", "declined")

	card = term.asks("touch keyboard.txt; sleep 600")
	term.press("Enter")
	assert.Equal(t, "terminal", th.settled(card).Get("answeredIn").Str, "it closes while the command still runs")
	status, late := th.try(http.MethodPost, th.route("/approvals/"+url.PathEscape(card.Get("id").Str)), with(object{"decision": "decline"}))
	assert.Equal(t, http.StatusConflict, status, late.Raw)
	assert.Equal(t, "terminal_holds", th.control("interrupt").reaches("failed").Get("code").Str)
	term.press("Escape")
	th.shows("latestTurn.state", "interrupted")

	card = term.asks("touch escaped.txt")
	term.press("Escape")
	assert.Equal(t, "terminal", th.settled(card).Get("answeredIn").Str)
	th.step("command", "declined")

	term.asks("touch interrupted.txt")
	th.control("interrupt").reaches("completed")
	l.awaitNoCard()

	term.enter("@@ask")
	question := l.card()
	answers := object{"answers": object{question.Get("questions.0.id").Str: "Blue"}}
	th.accepted(th.post(th.route("/user-input/"+url.PathEscape(question.Get("id").Str)), with(answers))).reaches("completed")
	th.replies(`"Blue"`)

	term.press("BTab", "BTab")
	term.displays("plan mode")
	for _, decision := range []string{"decline", "accept"} {
		term.enter("@@plan")
		plan := l.card()
		assert.Equal(t, model.Plan, plan.Get("detail").Str)
		th.shows("interactionMode", "plan")
		th.decide(plan, decision)
		th.shows("latestTurn.state", "completed")
	}
	term.displays("manual mode")

	for _, name := range []string{"declined.txt", "escaped.txt", "interrupted.txt"} {
		assert.NoFileExists(t, l.inProject(name))
	}
	assert.Equal(t, 7, l.notified("provider.approval_required"))
}

func TestClaudeCodeAnsweredFromBothSidesAtOnceShowsWhatHappened(t *testing.T) {
	l := hookedLaptop(t)
	term := l.plainClaude(l.project)
	for i, lead := range []time.Duration{0, 5 * time.Millisecond, 15 * time.Millisecond, 40 * time.Millisecond} {
		name := fmt.Sprint("race", i)
		card := term.asks("touch " + name)
		th := thread{l, card.Get("threadId").Str}
		var keys sync.WaitGroup
		keys.Go(func() {
			time.Sleep(lead)
			term.press("Enter")
		})
		status, reply := th.try(http.MethodPost, th.route("/approvals/"+url.PathEscape(card.Get("id").Str)), with(object{"decision": "decline"}))
		keys.Wait()
		ours := ""
		if status != http.StatusConflict {
			th.accepted(reply).reaches("completed", "failed")
			ours = th.accepted(reply).read().Get("status").Str
		}
		th.shows("latestTurn.state", "completed")
		_, missing := os.Stat(l.inProject(name))
		t.Logf("with the phone %s ahead, the command ran: %t", lead, missing == nil)
		assert.Equal(t, missing != nil, ours == "completed")
		assert.Equal(t, missing == nil, th.settled(card).Get("answeredIn").Str == "terminal")
	}
}

func TestClaudeCodesOpenRequestsOutlastTheConnectorAndEndWithTheTerminal(t *testing.T) {
	l := hookedLaptop(t)
	var paths []string
	for i := range 5 {
		paths = append(paths, fmt.Sprint("~/outside", i))
		l.write(fmt.Sprint("outside", i), "text")
	}
	term := l.plainClaude(l.project)
	term.enter("@@read " + strings.Join(paths, " "))
	left := func(count int) []gjson.Result {
		until(t, fmt.Sprint(count, " cards are open"), func() bool { return len(l.cards()) == count })
		return l.cards()
	}
	five := left(5)
	th := thread{l, five[0].Get("threadId").Str}
	th.decide(five[3], "accept")
	term.showsDialog()
	term.press("Enter")
	left(3)

	l.killConnector()
	l.startConnector()
	three := left(3)
	th.decide(three[0], "decline")
	assert.Equal(t, three[1].Get("id").Str, left(2)[0].Get("id").Str)
	assert.Equal(t, 5, l.notified("provider.approval_required"), "the restart has raised none again")

	l.killProcess(term.pid())
	left(0)
	assert.Equal(t, "stale", th.settled(three[1]).Get("status").Str)
	th.shows("latestTurn.state", "interrupted")
	assert.False(t, th.read().Get("terminal").Exists())
	assert.Contains(t, th.send("@@recall").reply(), "read ")
}

func TestClaudeCodesSubagentIsNeverHiddenFromSomeoneAtTheTerminal(t *testing.T) {
	l := hookedLaptop(t)
	term := l.plainClaude(l.project)
	term.enter("@@delegate run touch present.txt")
	card := l.card()
	th := thread{l, card.Get("threadId").Str}
	term.showsDialog()
	until(t, "the card says where to answer", func() bool { return l.card().Get("onlyInTerminal").Bool() })
	th.shows("latestTurn.state", "completed")
	for _, action := range []string{"interrupt", "stop"} {
		assert.Equal(t, "terminal_holds", th.control(action).reaches("failed").Get("code").Str)
	}
	term.press("Enter")
	assert.Equal(t, "terminal", th.settled(card).Get("answeredIn").Str)
	th.shows("work.completed", "1")
	th.shows("latestTurn.state", "completed")

	term.enter("@@delegate run touch away.txt")
	until(t, "its request is a card", func() bool {
		term.leave()
		return len(l.cards()) == 1
	})
	term.leave()
	th.decide(l.card(), "accept")
	th.shows("work.completed", "2")
	assert.FileExists(t, l.inProject("away.txt"))
	th.shows("latestTurn.state", "completed")

	term.enter("@@silent late")
	th.shows("latestTurn.state", "running")
	term.leave()
	l.model.Release("late")
	th.replies("late")
	assert.False(t, th.read().Get("latestTurn.attended").Bool(), "its push is not held back")
}

func TestClaudeCodesSessionsAreWatchedWithNothingInstalled(t *testing.T) {
	l := only(t, claudeCode)
	inner, private := l.inProject("src"), filepath.Join(l.home, "private")
	l.write(filepath.Join(inner, "a"), "")
	l.write(filepath.Join(private, "a"), "")
	l.onboardClaude(l.project, inner, private)
	past := l.plainClaude(inner)
	past.enter("@@say earlier")
	past.displays("● earlier")
	past.enter("/exit")
	past.ends()
	// As T3 Code runs it, through the SDK.
	byProgram := exec.Command(filepath.Join(l.bin, "claude"), "-p", "@@say by a program")
	byProgram.Dir, byProgram.Env = l.project, append(l.environ, "CLAUDE_CODE_ENTRYPOINT=sdk-ts")
	require.NoError(t, byProgram.Run())

	l.connect()
	earlier := l.titled("@@say earlier")
	assert.Equal(t, []string{"user: @@say earlier", "assistant: earlier"}, earlier.words())
	assert.Equal(t, l.projectID, earlier.read().Get("projectId").Str)
	assert.Zero(t, l.notified("turn.completed"))

	unshared := l.plainClaude(private)
	unshared.enter("@@run touch confidential")
	unshared.showsDialog()
	files, _ := filepath.Glob(filepath.Join(l.home, "claude", "projects", "*private", "*.jsonl"))
	require.Len(t, files, 1)
	l.plainClaude(l.project, "--resume", strings.TrimSuffix(filepath.Base(files[0]), ".jsonl")).displays("confidential")
	term := l.plainClaude(l.project)
	card := term.asks("touch unhooked.txt")
	th := l.titled("@@run touch unhooked.txt")
	assert.True(t, card.Get("onlyInTerminal").Bool())
	assert.Contains(t, card.Get("summary").Str, "agentctl hooks install")
	term.press("Enter")
	l.awaitNoCard()
	until(t, "its end is notified", func() bool { return l.notified("turn.completed") == 1 })

	waiting := th.send("@@recall")
	waiting.reaches("dispatched")
	assert.Contains(t, th.read().Get("terminal.obstacle").Str, "agentctl claude")
	fork := l.post(l.path("/threads"), with(object{"forkOf": th.threadID, "text": "@@recall "}))
	assert.Contains(t, l.accepted(fork).reply(), "run touch unhooked.txt")
	assert.Len(t, thread{l, fork.Get("threadId").Str}.words(), 4)
	assert.Equal(t, "dispatched", waiting.read().Get("status").Str)

	term.enter("/clear")
	assert.Equal(t, "Earlier: run touch unhooked.txt", waiting.reply(), "the terminal has let go of that session")
	term.enter("@@say anew")
	anew := l.titled("@@say anew")
	assert.Len(t, th.words(), 4)

	l.do(http.MethodDelete, anew.route(""), with(object{}))
	until(t, "it has gone", func() bool { return len(l.snapshot().Get("threads").Array()) == 3 })
	term.enter("@@say back again")
	l.titled("@@say back again").replies("back again")
	assert.Len(t, anew.words(), 2)

	assert.Len(t, l.snapshot().Get("threads").Array(), 4)
	l.gateway.Interrupt()
	traces, _ := exec.Command("grep", "-rlE", "confidential|by a program|"+private, l.dataDir()).Output()
	assert.Empty(t, string(traces))
}

func TestWhatAListedSessionDoesInAFolderThatIsNotSharedIsLeftOut(t *testing.T) {
	l := hookedLaptop(t)
	private := filepath.Join(l.home, "private")
	l.write(filepath.Join(private, "a"), "")
	l.onboardClaude(l.project, private)
	th := l.begin()
	th.control("stop").reaches("completed")
	files, _ := filepath.Glob(filepath.Join(l.home, "claude", "projects", "*", "*.jsonl"))
	require.Len(t, files, 1)

	term := l.plainClaude(private, "--resume", strings.TrimSuffix(filepath.Base(files[0]), ".jsonl"))
	term.enter("@@run touch confidential")
	term.showsDialog()
	assert.Contains(t, th.read().Get("terminal.obstacle").Str, "not shared")
	term.press("Enter")
	term.displays("Done")
	term.enter("/exit")
	th.send("@@say back").reply()
	assert.Equal(t, []string{"user: @@say hello", "assistant: hello", "user: @@say back", "assistant: back"}, th.words())
	assert.Zero(t, l.notified("provider.approval_required"))
}

func TestOurClaudeCodeMakesWayForATerminal(t *testing.T) {
	l := hookedLaptop(t)
	th := l.begin()
	files, _ := filepath.Glob(filepath.Join(l.home, "claude", "projects", "*", "*.jsonl"))
	require.Len(t, files, 1)
	require.NotZero(t, l.keeper())

	term := l.plainClaude(l.project, "--resume", strings.TrimSuffix(filepath.Base(files[0]), ".jsonl"))
	until(t, "our process has ended", func() bool { return l.keeper() == 0 })
	term.press("BTab")
	term.displays("accept edits")
	term.enter("@@say typed")
	th.replies("typed")
	th.shows("runtimeMode", "auto-accept-edits")
	assert.Equal(t, "mode_too_permissive", th.send("@@say unsafe").reaches("failed").Get("code").Str)
	waiting := th.send("@@recall", keepMode)
	waiting.reaches("dispatched")
	assert.Zero(t, l.keeper())

	term.enter("/exit")
	assert.Equal(t, "Earlier: say hello; say typed", waiting.reply())
	assert.Len(t, th.words(), 6)
	for _, how := range []object{{}, keepMode} {
		assert.Equal(t, "approval-required", th.send("@@say safe", how).reaches("completed").Get("runtimeMode").Str)
		th.control("stop").reaches("completed")
	}
	assert.Len(t, th.words(), 10)
	assert.Len(t, l.snapshot().Get("threads").Array(), 1)
}

func TestClaudeCodeIsSeenToWaitInEitherOfTwoTerminalsOnOneSession(t *testing.T) {
	l := only(t, claudeCode)
	l.onboardClaude(l.project)
	l.connect()
	first := l.plainClaude(l.project)
	first.enter("@@say one")
	th := l.titled("@@say one")
	th.replies("one")
	for _, term := range []terminal{first, l.plainClaude(l.project, "--continue")} {
		term.asks("touch asked.txt")
		assert.Equal(t, "running", th.read().Get("latestTurn.state").Str)
		term.press("Escape")
		l.awaitNoCard()
	}
}

func TestClaudeCodesThreadIsTrueAfterBeingArchivedOrUnshared(t *testing.T) {
	l := hookedLaptop(t)
	term := l.plainClaude(l.project)
	th := thread{l, term.asks("touch archived.txt").Get("threadId").Str}
	l.accepted(l.post(th.route("/archive"), with(object{}))).reaches("completed")
	l.awaitNoCard()
	term.press("Enter")
	term.displays("Done")

	term.asks("touch unshared.txt")
	assert.Zero(t, l.notified("turn.completed"), "that turn ended while it was archived")
	l.start("project", "remove", l.project).Exits(0)
	l.awaitNoCard()
	l.start("project", "add", l.project).Exits(0)
	assert.Equal(t, "touch unshared.txt", l.card().Get("detail").Str)
	assert.Equal(t, "running", th.read().Get("latestTurn.state").Str)
	term.press("Enter")
	th.replies("Done")
	assert.Equal(t, "ready", th.read().Get("session.status").Str)

	// The scripted model fails again when the shell escape wakes it.
	term.enter("@@fail")
	until(t, "the failure is notified", func() bool { return l.notified("turn.failed") == 1 })
	term.press("!")
	term.enter("echo escaped")
	until(t, "so is that of a turn with no prompt", func() bool { return l.notified("turn.failed") == 2 })
}
