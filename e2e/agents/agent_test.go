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
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/agents/model"
)

// What every agent of the local host does alike.

func TestAnAgentListsItsModelsWithTheUsersDefault(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		harness := l.harness(l.instanceID)
		assert.True(t, harness.Get("available").Bool(), harness.Raw)
		assert.Equal(t, fmt.Sprintf("[%q]", l.defaultModel), harness.Get("models.#(isDefault==true)#.slug").Raw)
		assert.Equal(t, l.instanceID, l.get(l.path("/harnesses")).Get("modelSelection.instanceId").Str)

		th := l.begin()
		th.change(object{"modelSelection": object{"instanceId": l.instanceID, "model": l.otherModel}}).reaches("completed")
		th.send(l.says("again")).reply()
		heard := l.model.Heard()
		assert.NotEqual(t, heard[0].Model, heard[1].Model)
		assert.Contains(t, heard[1].Model, l.otherModel[strings.LastIndex(l.otherModel, "/")+1:])
	}, ownProcess)
}

func TestAReplyStreamsThroughAKillOfTheConnector(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th := l.begin()
		latest, slow := th.watch(), th.send("@@hold reply")
		until(t, "the first word is shown", func() bool { return latest().Get("text").Str == "first " && latest().Get("streaming").Bool() })
		th.shows("session.status", "running")

		l.killConnector()
		l.model.Release("reply")
		l.startConnector()
		assert.Equal(t, "first last", slow.reply())
		until(t, "the whole reply is shown", func() bool { return latest().Get("text").Str == "first last" && !latest().Get("streaming").Bool() })
		assert.Equal(t, `["@@say hello","hello","@@hold reply","first last"]`, th.history().Get("#.text").Raw)
	}, ownProcess)
}

func TestACommandShowsItsOutputAndExitCode(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, passing := l.launch("@@run touch a.txt; seq 1000")
		th.decide(l.card(), "accept")
		passing.reply()
		step := th.step("command", "completed")
		assert.True(t, strings.HasSuffix(strings.TrimSpace(step.Get("output").Str), "999\n1000"), step.Raw)
		assert.NotContains(t, step.Get("output").Str, "\n2\n3\n")
		assert.True(t, step.Get("durationMs").Exists())
		assert.Contains(t, th.get(th.route("/steps/"+url.PathEscape(step.Get("id").Str)+"/output")).Get("output").Str, "1\n2\n3\n")

		failing := th.send("@@run touch b.txt; echo broken; exit 3")
		th.decide(l.card(), "accept")
		failing.reply()
		if l.has(exitCodes) {
			assert.Equal(t, "0", step.Get("exitCode").Raw)
			step = th.step("command", "failed")
			assert.Equal(t, "3", step.Get("exitCode").Raw)
			assert.Contains(t, step.Get("output").Str, "broken")
		}
	}, ownProcess)
}

func TestEachModeAsksWhatItShould(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, editing := l.launch("@@edit " + l.inProject("asked.txt"))
		card := l.card()
		assert.Equal(t, l.inProject("asked.txt"), card.Get("detail").Str)
		assert.Equal(t, l.project, card.Get("root").Str)
		assert.Contains(t, card.Get("diff").Str, "+hello")
		th.decide(card, "accept")
		editing.reply()
		assert.Contains(t, th.step("file-change", "completed").Get("text").Str, "+hello")
		assert.FileExists(t, l.inProject("asked.txt"))

		th.change(object{"runtimeMode": "auto-accept-edits"}).reaches("completed")
		th.send("@@edit "+l.inProject("unasked.txt"), keepMode).reply()
		assert.FileExists(t, l.inProject("unasked.txt"))

		refused := th.change(object{"runtimeMode": "full-access"}).reaches("failed")
		assert.Contains(t, refused.Get("reason").Str, "--allow-full-access")
		l.start("connect", "--allow-full-access").Exits(0)
		th.change(object{"runtimeMode": "full-access"}).reaches("completed")
		th.send("@@run touch "+l.home+"/outside.txt", keepMode).reply()
		assert.FileExists(t, l.home+"/outside.txt")

		// A prompt that does not say keep makes it ask again.
		safe := th.send("@@run touch safe.txt")
		th.decide(l.card(), "decline")
		assert.Equal(t, "full-access", safe.reaches("completed").Get("previousRuntimeMode").Str)
		th.shows("runtimeMode", "approval-required")
		assert.NoFileExists(t, l.inProject("safe.txt"))
	}, ownProcess)
}

func TestAPictureReachesTheModel(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		var picture bytes.Buffer
		require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
		upload := l.post("/v1/media", object{"kind": "image", "contentType": "image/png", "dataBase64": base64.StdEncoding.EncodeToString(picture.Bytes())})
		_, prompt := l.launch("@@say seen", object{"mediaUploadIds": []string{upload.Get("media.id").Str}})
		assert.Equal(t, "seen", prompt.reply())
		assert.Equal(t, 1, l.model.Heard()[0].Pictures)
	}, ownProcess)
}

func TestASteerJoinsTheRunningTurn(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, first := l.launch("@@run touch a.txt")
		card := l.card()
		steer := th.send("@@say steered", object{"steer": true})
		steer.reaches("dispatched")
		th.decide(card, "accept")
		result := steer.reaches("completed")
		assert.Equal(t, "steered", result.Get("response").Str)
		assert.Equal(t, l.has(steering), result.Get("steered").Bool(), "where it cannot join, it waits its turn")
		assert.Equal(t, l.has(steering), first.reply() == "steered")
	}, ownProcess)
}

func TestANoteWithADeclineReachesTheAgentOnce(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, _ := l.launch("@@run touch a.txt")
		th.decide(l.card(), "decline", object{"message": "@@say understood"})
		th.shows("latestReply.text", "understood")
		assert.Equal(t, []string{"@@run touch a.txt", "@@say understood"}, l.heard(th.threadID))
		assert.JSONEq(t, `["@@run touch a.txt", "@@say understood"]`, th.history().Get(`#(role=="user")#.text`).Raw)
	}, ownProcess)
}

func TestAPlanIsSentBackAndThenApproved(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, _ := l.launch("@@plan", object{"interactionMode": "plan"})
		card := l.card()
		assert.Equal(t, "plan", card.Get("requestKind").Str)
		assert.Contains(t, card.Get("detail").Str, model.Plan)
		th.decide(card, "decline", object{"message": "@@plan"})

		until(t, "there is another plan", func() bool { return l.card().Get("id").Str != card.Get("id").Str })
		assert.Equal(t, "plan", th.read().Get("interactionMode").Str)
		th.decide(l.card(), "accept")
		th.shows("interactionMode", "default")
		th.shows("session.status", "ready")

		// An approved plan allows no more than the thread did.
		editing := th.send("@@edit "+l.inProject("a.txt"), keepMode)
		th.decide(l.card(), "accept")
		editing.reply()
		assert.FileExists(t, l.inProject("a.txt"))
	}, ownProcess, plans)
}

func TestASubagentAsksAfterItsParentsTurnHasEnded(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, parent := l.launch("@@delegate run touch delegated.txt")
		parent.reply()
		card := l.card()
		assert.Equal(t, "touch delegated.txt", card.Get("detail").Str)
		th.shows("work.active", "1")
		th.decide(card, "accept")
		th.step("command", "completed")
		th.shows("work.active", "0")
		assert.FileExists(t, l.inProject("delegated.txt"))
	}, ownProcess, subagents)
}

func TestTwoThreadsInOneFolderHaveTheirOwnTools(t *testing.T) {
	beforeConnecting(t, func(t *testing.T, l *laptop) {
		l.connect("--allow-full-access")
		busy, _ := l.launch("@@hold other")
		busy.shows("session.status", "running")
		th, calling := l.launch(`@@tool notify {"text":"from the second","deliveryKey":"one"}`, object{"runtimeMode": "full-access"})
		calling.reply()
		message := l.get("/v1/notifications").Get(`notifications.#(kind=="agent.message")`)
		assert.Equal(t, th.threadID, message.Get("threadId").Str, th.history().Raw)
	}, ownProcess, tools)
}

func TestEachFailureOfTheModelIsNamed(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th := l.begin()
		for _, failure := range [][2]string{{"401", "(?i)401|api.?key"}, {"limit", "(?i)limit|quota"}, {"500", "(?i)500|is down|high demand"}} {
			assert.Regexp(t, failure[1], th.send("@@fail "+failure[0]).reaches("failed").Get("reason").Str)
			assert.Regexp(t, failure[1], th.history().Get(`#(kind=="error")#|@reverse|0.text`).Str)
		}
	}, ownProcess)
}

func TestKillingTheAgentOrItsKeeperEndsTheTurnAndLeavesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th := l.begin()
		for i, victim := range []func() int{l.agent, l.keeper} {
			asking := th.send("@@run touch never.txt")
			l.card()
			l.killProcess(victim())
			assert.Contains(t, asking.reaches("failed").Get("reason").Str, "The next prompt resumes")
			l.awaitNoCard()
			l.awaitNoAgent()

			seconds := fmt.Sprint(600 + i)
			working := th.send("@@run touch a.txt; sleep " + seconds)
			th.decide(l.card(), "accept")
			until(t, "the command runs", func() bool {
				return l.findProcess(func(p running) bool { return slices.Equal(p.words, []string{"sleep", seconds}) }) != 0
			})
			l.killProcess(victim())
			working.reaches("failed", "completed")
			l.awaitNoAgent()
			th.step("command", "interrupted")
		}
		assert.NoFileExists(t, l.inProject("never.txt"))
		assert.Contains(t, th.send("@@recall").reply(), "say hello")
	}, ownProcess)
}

func TestAnAgentThatEndsWhileTheConnectorIsAwayIsFoundOut(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, asking := l.launch("@@run touch never.txt")
		l.card()
		queued := th.send("@@recall")
		queued.reaches("dispatched")
		l.killConnector()
		l.killProcess(l.keeper())
		l.startConnector()
		asking.reaches("failed")
		l.awaitNoCard()
		assert.Contains(t, queued.reply(), "run touch never.txt")
		assert.NoFileExists(t, l.inProject("never.txt"))
	}, ownProcess)
}

func TestStrangeAndHugeLinesStopNothing(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, asking := l.launch("@@run touch a.txt; yes 0123456789 | head -c 20000000; echo the end")
		card := l.card()
		// These go down the agent's own standard output.
		stdout, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", l.agent()), os.O_WRONLY, 0)
		require.NoError(t, err)
		huge := strings.Repeat("x", 20<<20)
		_, err = fmt.Fprintf(stdout, "this is not JSON\n[1]\n\n%s\n%s\n",
			`{"type":"from_the_future","jsonrpc":"2.0","method":"from/the/future","params":{}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"other","content":"`+huge+`"}]}}`)
		require.NoError(t, err)
		require.NoError(t, stdout.Close())

		th.decide(card, "accept")
		if l.has(clipping) {
			asking.reply()
		} else {
			assert.Contains(t, asking.reaches("failed").Get("reason").Str, "limit of tokens")
		}
		output := th.step("command", "completed").Get("output").Str
		assert.Contains(t, output, "0123456789")
		if l.has(wholeOutput) {
			assert.Contains(t, output, "the end")
		}
		assert.Equal(t, "still here", th.send("@@say still here").reply())
	}, ownProcess)
}
