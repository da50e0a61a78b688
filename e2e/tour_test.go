package e2e

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
)

func TestATourShowsItsPlanCommandsFilesAndReply(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		path, phone := l.threadPath(sim.MainThread), l.owner.subscribe("/v1")
		l.owner.post(path+"/watch", nil).is(200)
		id := l.desk.submit(prompt("TOUR"))
		until(t, "the plan is shown", func() bool {
			return l.owner.get(path+"/messages").text("messages.1.text") == "- [ ] Find where uploads fail (in progress)\n- [ ] Retry with backoff\n- [ ] Run the tests"
		})
		l.passTimeUntil("the reply streams", func() bool { return phone.has("t3.thread.event", `"streaming":true`) })
		reply := l.passTimeUntilStatus(id, "completed").text("command.result.response")

		page := l.owner.get(path + "/messages").is(200)
		require.Equal(t, []string{"message", "plan", "command", "command", "file-change", "file-change", "command", "message"}, page.texts("messages.#.kind"))
		texts := page.texts("messages.#.text")
		assert.Equal(t, "- [x] Find where uploads fail\n- [x] Retry with backoff\n- [x] Run the tests", texts[1])
		file, change, _ := strings.Cut(texts[5], "\n")
		assert.Equal(t, []any{"src/upload.ts", version == 2}, []any{file, strings.Contains(change, "+import { retry }")})
		assert.Equal(t, []string{"npm test -- upload", reply}, texts[6:])
		assert.Contains(t, reply, "```ts\n")
		assert.Equal(t, slices.Repeat([]string{"completed"}, 5), page.texts("messages.#.status"))
		assert.True(t, phone.has("t3.thread.event", `"steps":`))
		assert.True(t, phone.has("t3.thread.event", `"messageId":"`+page.text("messages.7.id")+`","offset"`))
		assert.Equal(t, 2, strings.Count(l.owner.get(path+"/turns/latest/diff").is(200).text("diff"), "diff --git"))

		l.configure(l.owner, sim.MainThread, object{"interactionMode": "plan"}).is(202)
		l.owner.awaitStatus(l.keeping(sim.MainThread, "think first"), "completed")
		assert.Contains(t, l.owner.get(path+"/messages?limit=2").text(`messages.#(kind=="plan").text`), "## Simulated plan")
	})
}

func TestAStepSaysWhetherItRan(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		path := l.threadPath(sim.MainThread)
		// answer returns the command's entry after its turn.
		answer := func(command, verdict string) gjson.Result {
			id := l.desk.submit(prompt("APPROVE: " + command))
			card := l.owner.awaitInbox(1)[0]
			step := `messages.#(text=="` + command + `")`
			assert.Equal(t, "running", l.owner.get(path+"/messages").text(step+".status"))
			approval := path + "/approvals/" + card.Get("key").String()
			assert.Contains(t, l.owner.post(approval, object{"decision": "decline", "message": "why"}).is(400).text("error.message"), "cannot be passed on")
			l.owner.post(approval, object{"decision": verdict}).is(202)
			l.owner.awaitStatus(id, "completed")
			return gjson.Get(l.owner.get(path+"/messages").body, step)
		}
		declined := answer("git push --force", "decline")
		assert.Equal(t, "declined", declined.Get("status").String())
		assert.False(t, declined.Get("exitCode").Exists())

		ran := answer("npm test", "accept")
		assert.Equal(t, "completed", ran.Get("status").String())
		output := l.owner.get(path + "/steps/" + url.PathEscape(ran.Get("id").String()) + "/output").is(200)
		assert.Equal(t, ran.Get("output").String(), output.text("output"))
		l.owner.get(path+"/steps/none/output").fails(404, "step_not_found")
		if version == 2 { // protocol 1 withholds these
			assert.Contains(t, output.text("output"), "3 passing")
			failed := answer("false", "accept")
			assert.Equal(t, "failed 1", failed.Get("status").String()+" "+failed.Get("exitCode").String())
		}
	})
}

func TestEveryFormOfQuestionIsAnswered(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		for word, answers := range map[string]string{
			"ASKMANY: a | b | c": `{"checks":["a","c"]}`, "ASKTEXT": `{"branch":"retries"}`, "ASKALL": `{"branch":"retries","checks":["Lint"],"db":"SQLite"}`,
		} {
			id := l.desk.submit(prompt(word))
			l.owner.post(l.threadPath(sim.MainThread)+"/user-input/"+l.owner.awaitInbox(1)[0].Get("key").String(), `{"answers":`+answers+`}`).is(202)
			assert.Equal(t, "You answered: "+answers, l.owner.awaitStatus(id, "completed").text("command.result.response"))
		}
	})
}

func TestFiveThousandMessagesArePagedThrough(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		id := l.desk.submit(prompt("CHATTY5000 APPROVE"))
		l.desk.submit(decision(l.owner.awaitInbox(1)[0].Get("id").String(), "accept"))
		l.owner.awaitStatus(id, "completed")
		notes := slices.DeleteFunc(l.readAll("1000"), func(text string) bool { return !strings.HasPrefix(text, "Step ") })
		require.Len(t, notes, 5000)
		for i, text := range notes {
			require.Equal(t, "Step "+strconv.Itoa(i+1)+".", text)
		}
	})
}
