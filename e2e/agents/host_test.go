//go:build linux

package agents

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// What every host does alike.

func TestAPromptIsAnsweredAndKeptInTheHistory(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th := l.begin()
		second := th.send(l.says("你好 <b>again</b>")).reaches("completed")
		assert.Contains(t, second.Get("response").Str, "你好 <b>again</b>")
		assert.Equal(t, "approval-required", second.Get("runtimeMode").Str)
		th.shows("latestReply.text", second.Get("response").Str)
		th.shows("latestTurn.state", "completed")

		assert.Equal(t, `["user","assistant","user","assistant"]`, th.history().Get(`#(kind=="message")#.role`).Raw)
		var paged []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := th.get(th.route("/messages?limit=1&cursor=" + url.QueryEscape(cursor)))
			paged, cursor = append([]string{page.Get("messages.0.id").Str}, paged...), page.Get("nextCursor").Str
		}
		assert.Equal(t, fmt.Sprint(th.history().Get("#.id").Value()), fmt.Sprint(paged))
	})
}

func TestAStepSaysWhetherItRan(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, declined := l.launch(l.runs("touch declined.txt && git push --force"))
		card := l.card()
		assert.Equal(t, "touch declined.txt && git push --force", card.Get("detail").Str)
		assert.Equal(t, "high", card.Get("risk").Str)
		th.decide(card, "decline")
		declined.reaches("completed")
		assert.Contains(t, th.step("command", "declined").Get("text").Str, "git push --force")
		assert.NoFileExists(t, l.inProject("declined.txt"))
		l.awaitNoCard()

		allowed := th.send(l.runs("touch allowed.txt"))
		th.decide(l.card(), "accept")
		allowed.reaches("completed")
		assert.Contains(t, th.step("command", "completed").Get("text").Str, "touch allowed.txt")
		if l.has(ownProcess) {
			assert.FileExists(t, l.inProject("allowed.txt"))
		}
	})
}

func TestAQuestionGetsItsAnswer(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		// Codex asks only while it plans.
		th, asking := l.launch(l.asks(), object{"interactionMode": "plan"})
		card := l.card()
		assert.Equal(t, `["Red","Blue"]`, card.Get("questions.0.options.#.label").Raw)
		answers := object{card.Get("questions.0.id").Str: "Blue"}
		th.intend(object{"type": "user_input_response", "requestId": card.Get("id").Str, "answers": answers}).reaches("completed")
		asking.reaches("completed")
		until(t, "the agent repeats the answer", func() bool { return th.history().Get(`#(role=="assistant")#|#(text%"*Blue*")`).Exists() })
		l.awaitNoCard()
	}, questions)
}

func TestPromptsWaitTheirTurnAndCanBeWithdrawn(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, first := l.launch(l.runs("touch a.txt"))
		card := l.card()
		unwanted, wanted := th.send(l.says("unwanted")), th.send(l.says("wanted"))
		if l.t3Protocol != 1 {
			assert.True(t, wanted.reaches("dispatched").Get("waitingInT3").Bool())
		}
		l.post("/v1/commands/"+unwanted.id+"/withdraw", object{})
		assert.Equal(t, "withdrawn", unwanted.reaches("cancelled").Get("code").Str)

		th.decide(card, "accept")
		first.reaches("completed")
		assert.Contains(t, wanted.reply(), "wanted")
		assert.False(t, th.history().Get(`#(role=="assistant")#|#(text%"*unwanted*")`).Exists())
	})
}

func TestAnInterruptThatNamesItsTurnEndsNoOther(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, first := l.launch(l.runs("touch a.txt"))
		l.card()
		th.shows("latestTurn.state", "running")
		interrupt := object{"type": "session_control", "action": "interrupt", "turnId": th.read().Get("latestTurn.turnId").Str}
		th.intend(interrupt).reaches("completed")
		first.reaches("cancelled")
		l.awaitNoCard()

		second := th.send(l.runs("touch b.txt"))
		card := l.card()
		assert.True(t, th.intend(interrupt).reaches("completed").Get("alreadyStopped").Bool())
		th.decide(card, "accept")
		second.reaches("completed")
	})
}

func TestAnInterruptEndsOneTurnAndAStopAll(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, interrupted := l.launch(l.runs("touch a.txt"))
		l.card()
		next := th.send(l.says("next"))
		if l.t3Protocol != 1 {
			next.reaches("dispatched")
		}
		th.control("interrupt").reaches("completed")
		interrupted.reaches("cancelled")
		assert.Contains(t, next.reply(), "next")
		l.awaitNoCard()

		stopped := th.send(l.runs("touch b.txt"))
		l.card()
		waiting := th.send(l.says("never"))
		th.control("stop").reaches("completed")
		stopped.reaches("cancelled")
		waiting.reaches("cancelled")
		l.awaitNoCard()
		assert.NoFileExists(t, l.inProject("a.txt"))
		assert.NoFileExists(t, l.inProject("b.txt"))
		assert.Empty(t, th.history().Get(`#(status=="running")#`).Array())
		assert.Contains(t, th.send(l.says("afterwards")).reply(), "afterwards")
	})
}

func TestAFailedTurnSaysSo(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, failing := l.launch(l.fails())
		assert.Equal(t, "turn_failed", failing.reaches("failed").Get("code").Str)
		th.shows("latestTurn.state", "error")
		assert.Contains(t, th.send(l.says("recovered")).reply(), "recovered")
	})
}

func TestAThreadIsRenamedArchivedAndDeleted(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th := l.begin()
		l.accepted(l.do(http.MethodPatch, th.route(""), with(object{"title": "新 name"}))).reaches("completed")
		th.shows("title", "新 name")

		l.accepted(l.post(th.route("/archive"), with(object{}))).reaches("completed")
		th.shows("id", "")
		assert.Equal(t, "thread_not_found", th.send(l.says("too late")).reaches("failed").Get("code").Str)
		l.accepted(l.do(http.MethodDelete, th.route(""), with(object{}))).reaches("completed")
		if l.has(ownProcess) {
			l.awaitNoAgent()
		}
	})
}

func TestACardOutlivesTheConnectorAndTheGateway(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, asking := l.launch(l.runs("touch a.txt"))
		before := l.card()
		queued := th.send(l.says("queued"))
		l.killConnector()
		l.startConnector()
		l.gateway.Kill()
		l.serve()
		l.awaitLive()

		require.Equal(t, before.Get("id").Str, l.card().Get("id").Str)
		th.decide(before, "accept")
		asking.reaches("completed")
		th.step("command", "completed")
		assert.Contains(t, queued.reply(), "queued")
		assert.Equal(t, []string{l.runs("touch a.txt"), l.says("queued")}, l.heard(th.threadID))
	})
}

func TestAHundredPromptsRunOnceAndInOrderThroughKills(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, wanted := l.begin(), []string{l.says("hello")}
		var sent []command
		for i := range 100 {
			wanted = append(wanted, l.says(fmt.Sprint("number", i)))
			sent = append(sent, th.send(wanted[i+1], object{"deliverWithinSeconds": 3600}))
		}
		// Each kill comes as the queue moves, with prompts at every stage.
		for i, prompt := range sent {
			assert.Contains(t, prompt.reply(), fmt.Sprint("number", i))
			if i%10 == 3 {
				l.connector.Kill()
				l.connector = l.start("connect")
			} else if i%30 == 8 {
				l.gateway.Kill()
				l.serve()
			}
		}
		assert.Equal(t, wanted, l.heard(th.threadID))
	})
}
