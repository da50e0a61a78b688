package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
)

func TestADevicesPromptComesBackWithTheReply(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		sent := l.desk.intend(prompt("  run the tests\n"), object{"clientRequestId": "desk-0001"}).is(202)
		id := sent.text("command.id")

		done := l.owner.awaitStatus(id, "completed")
		assert.Equal(t, "This is a simulated agent, in approval-required mode. You said: run the tests", done.text("command.result.response"))
		assert.Equal(t, l.desk.id, done.text("command.deviceId"))
		assert.Equal(t, []string{"run the tests"}, l.prompts())
		assert.Equal(t, done.text("command.normalized.message.messageId"), l.turns(sim.MainThread)[0].MessageID)
		assert.Equal(t, []string{"queued", "dispatched", "completed"}, l.owner.get("/v1/commands/"+id+"/events").is(200).texts("events.#.status"))
		assert.Subset(t, l.owner.get("/v1/audit").is(200).texts("events.#.action"), []string{"command.queued", "command.dispatched", "command.completed"})

		receipt := l.desk.get("/v1/device/requests/desk-0001").is(200)
		assert.Equal(t, "dispatched", receipt.text("request.status"))
		assert.Equal(t, done.text("command.result.response"), receipt.text("command.result.response"))
		l.owner.get("/v1/requests/desk-0001").fails(404, "not_found")
	})
}

func TestEachPromptEndsWithItsOwnTurn(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.t3.Type(sim.MainThread, "STREAM typed at the laptop")
		first, failing, last := l.desk.submit(prompt("STREAM ECHO one two"), patiently), l.desk.submit(prompt("FAIL"), patiently), l.desk.submit(prompt("ECHO three"), patiently)

		assert.Equal(t, "ECHO three", l.passTimeUntilStatus(last, "completed").text("command.result.response"))
		assert.Equal(t, "STREAM ECHO one two", l.owner.awaitStatus(first, "completed").text("command.result.response"))
		assert.Equal(t, "The scripted agent failed, as the prompt asked.", l.owner.awaitStatus(failing, "failed").text("command.result.reason"))
		for _, turn := range l.turns(sim.MainThread) {
			assert.NotEqual(t, "interrupted", turn.Status, "no prompt cut another short")
		}
	})
}

func TestSimultaneousCopiesOfARequestGiveOneTurn(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	same := object{"clientRequestId": "pressed-once"}
	replies := together(32, func(int) reply { return l.desk.intend(prompt("deploy"), same) })

	id, originals := replies[0].text("command.id"), 0
	for _, r := range replies {
		assert.Equal(t, id, r.is(200, 202).text("command.id"))
		if !r.get("duplicate").Bool() {
			originals++
		}
	}
	assert.Equal(t, 1, originals)
	l.owner.awaitStatus(id, "completed")
	l.desk.intend(prompt("something else"), same).fails(409, "idempotency_conflict")
	assert.Equal(t, []string{"deploy"}, l.prompts())
	assert.Equal(t, []string{id}, l.owner.get("/v1/commands").texts("commands.#.id"))
}

func TestAPromptToAFullAccessThreadRunsInApprovalRequired(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		there, keep := object{"threadId": sim.FullAccessThread, "environmentId": l.id}, object{"runtimeMode": "keep"}

		l.desk.intend(prompt("keep it"), there, keep).fails(403, "runtime_mode_not_allowed")
		kept := l.owner.post("/v1/intents", request(prompt("owner keeps"), there, keep)).is(202)
		assert.Equal(t, "full-access", l.owner.awaitStatus(kept.text("command.id"), "completed").text("command.result.runtimeMode"))
		l.owner.do(http.MethodPut, "/v1/devices/"+l.desk.id+"/config", object{"allowKeepRuntimeMode": true}).is(200)
		l.owner.awaitStatus(l.desk.submit(prompt("device keeps"), there, keep), "completed")

		done := l.owner.awaitStatus(l.desk.submit(prompt("by default"), there), "completed")
		assert.Equal(t, "approval-required", done.text("command.result.runtimeMode"))
		assert.Equal(t, "full-access", done.text("command.result.previousRuntimeMode"))
		turns := l.turns(sim.FullAccessThread)
		require.Len(t, turns, 3)
		assert.Equal(t, []string{"full-access", "full-access", "approval-required"}, []string{turns[0].Mode, turns[1].Mode, turns[2].Mode})
	})
}

func TestTheLongestPromptArrivesIntact(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		text := "ECHO" + strings.Repeat("请运行测试并修复", 15_000)[4*3:]
		require.Len(t, []rune(text), 120_000)

		sent := l.desk.intend(prompt(text), object{"clientRequestId": "long-prompt"}).is(202)
		assert.Less(t, len(sent.body), 8192)
		assert.True(t, sent.get("truncated").Bool())
		done := l.owner.awaitStatus(sent.text("command.id"), "completed")
		assert.True(t, l.prompts()[0] == text, "T3 has the whole prompt")
		assert.True(t, done.text("command.result.response") == text, "the owner has the whole reply")

		onDevice := l.desk.get("/v1/device/requests/long-prompt").is(200)
		assert.Less(t, len(onDevice.body), 8192)
		assert.Equal(t, sent.text("command.id"), onDevice.text("command.id"))
		assert.True(t, strings.HasPrefix(text, onDevice.text("command.result.response")))
		assert.Greater(t, len(onDevice.text("command.result.response")), 1000)

		assert.Contains(t, l.desk.intend(prompt(text+"字")).fails(400, "invalid_request").text("error.message"), "120000")
		assert.Len(t, l.prompts(), 1)
	})
}

func TestPromptsWaitForALaptopThatIsOff(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.switchOff()
		l.clock.Advance(2 * time.Minute)
		refused := l.desk.intend(prompt("impatient")).fails(502, "connector_offline")
		assert.Equal(t, "connector_offline", refused.text("error.details.code"))

		first := l.desk.intend(prompt("first"), patiently).is(202)
		assert.Equal(t, "queued", first.text("command.status"))
		assert.Equal(t, "processing", first.text("recovery"))
		expiring := l.desk.submit(prompt("too late"), object{"deliverWithinSeconds": 600})
		withdrawn := l.desk.submit(prompt("never mind"), patiently)
		second := l.desk.submit(prompt("second"), patiently)
		assert.Equal(t, "cancelled", l.owner.post("/v1/commands/"+withdrawn+"/cancel", nil).is(200).text("command.status"))

		l.clock.Advance(time.Hour)
		l.startConnector()
		l.owner.awaitStatus(second, "completed")
		l.owner.awaitStatus(first.text("command.id"), "completed")
		assert.Equal(t, "request_deadline", l.owner.awaitStatus(expiring, "failed").text("command.result.code"))
		assert.Equal(t, []string{"first", "second"}, l.prompts())
		l.owner.post("/v1/commands/"+second+"/cancel", nil).fails(409, "not_cancellable")
	})
}

func TestAnExpiredCommandEndsWithoutAnyoneReadingIt(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	l.desk.submit(prompt("too late"), object{"deliverWithinSeconds": 3600})
	l.clock.Advance(time.Hour)
	l.passTimeUntil("tick and the worker have ended it", func() bool {
		return l.owner.get("/v1/audit").get(`events.#(action=="command.failed")`).Exists()
	})
}

func TestAPromptToAMissingOrArchivedThreadFails(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.t3.Archive(sim.MainThread)
		until(t, "the thread has left the projection", func() bool {
			return len(l.owner.get("/v1/t3/environments/"+l.id+"/snapshot").texts("snapshot.threads.#.id")) == 1
		})
		for _, threadID := range []string{sim.MainThread, "no-such-thread"} {
			id := l.desk.with("Prefer", "respond-async").submit(prompt("hello"), object{"threadId": threadID})
			assert.Equal(t, "thread_not_found", l.owner.awaitStatus(id, "failed").text("command.result.code"))
		}
		assert.Empty(t, l.prompts())
	})
}

func TestEveryIntentThatBecomesAPrompt(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	for _, intent := range []object{
		shell("echo '```'"), control("Continue"), {"type": "audio_prompt", "transcript": "spoken"}, {"type": " Camera_Prompt ", "prompt": "look"},
	} {
		l.owner.awaitStatus(l.desk.submit(intent), "completed")
	}
	l.owner.awaitStatus(l.desk.submit(prompt("asked"), object{"followUpInstruction": "and more"}), "completed")
	prompts := l.prompts()
	assert.Contains(t, prompts[0], "\n``````sh\necho '```'\n``````")
	assert.Equal(t, []string{"Continue", "spoken", "look", "asked\n\nand more"}, prompts[1:])
}

func TestReadsAnswerFromTheProjectionWhileTheLaptopIsOff(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.t3.Type(sim.MainThread, "ECHO typed at the laptop")
		main := fmt.Sprintf(`snapshot.threads.#(id==%q).`, sim.MainThread)
		snapshot := func() reply { return l.owner.get("/v1/t3/environments/" + l.id + "/snapshot").is(200) }
		until(t, "the reply is in the projection", func() bool {
			now := snapshot()
			return now.text(main+"latestReply.text") == "ECHO typed at the laptop" && now.text(main+"latestTurn.state") == "completed"
		})
		assert.False(t, snapshot().get("stale").Bool())
		assert.Equal(t, "2 threads", l.owner.post("/v1/t3/environments/"+l.id+"/check", nil).is(200).text("screen.line2"))

		l.switchOff()
		assert.True(t, snapshot().get("stale").Bool())
		assert.Equal(t, []string{"Simulated project"}, snapshot().texts("snapshot.projects.#.title"))
		status := l.desk.intend(object{"type": "status"}).is(200)
		assert.Equal(t, "completed", status.text("screen.state"))
		assert.True(t, status.get("screen.stale").Bool())
		assert.NotEmpty(t, status.text("screen.observedAt"))
		assert.Equal(t, "network_unreachable", l.owner.post("/v1/t3/environments/"+l.id+"/check", nil).is(200).text("reason"))

		l.t3.Archive(sim.FullAccessThread)
		l.t3.AddThread("thread-new", "Made while offline", "auto")
		l.startConnector()
		l.awaitLive()
		assert.Equal(t, []string{sim.MainThread, "thread-new"}, snapshot().texts("snapshot.threads.#.id"))
	})
}

func TestAPromptOutwaitsATurnWhoseModeCannotChange(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.t3.AddThread(sim.FixedModeThread, "Fixed", "full-access")
	l.t3.Type(sim.FixedModeThread, "SLOW")
	desk := l.owner.addDevice("agent-controller", l.id, sim.FixedModeThread)
	until(t, "the turn is shown", func() bool {
		return desk.get("/v1/device/threads").text("threads.#(selected==true).status") == "running"
	})
	id := desk.submit(prompt("next"))
	later := l.clock.Now().Add(70 * time.Second)
	l.passTimeUntil("the usual deadline has passed", func() bool { return l.clock.Now().After(later) })
	assert.Equal(t, "queued", l.owner.status(id))
	l.t3.Hurry(sim.FixedModeThread)
	l.passTimeUntilStatus(id, "completed")
	assert.Equal(t, "approval-required", l.turns(sim.FixedModeThread)[1].Mode)
}
