package commands_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestADevicesPromptComesBackWithTheReply(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		sent := l.Desk.Intend(rig.Prompt("  run the tests\n"), object{"clientRequestId": "desk-0001"}).Is(202)
		id := sent.Text("command.id")

		done := l.Owner.AwaitStatus(id, "completed")
		assert.Equal(t, "This is a simulated agent, in approval-required mode. You said: run the tests", done.Text("command.result.response"))
		assert.Equal(t, l.Desk.ID, done.Text("command.deviceId"))
		assert.Equal(t, []string{"run the tests"}, l.Prompts())
		assert.Equal(t, done.Text("command.normalized.message.messageId"), l.Turns(sim.MainThread)[0].MessageID)
		assert.Equal(t, []string{"queued", "dispatched", "completed"}, l.Owner.Get("/v1/commands/"+id+"/events").Is(200).Texts("events.#.status"))
		assert.Subset(t, l.Owner.Get("/v1/audit").Is(200).Texts("events.#.action"), []string{"command.queued", "command.dispatched", "command.completed"})

		receipt := l.Desk.Get("/v1/device/requests/desk-0001").Is(200)
		assert.Equal(t, "dispatched", receipt.Text("request.status"))
		assert.Equal(t, done.Text("command.result.response"), receipt.Text("command.result.response"))
		l.Owner.Get("/v1/requests/desk-0001").Fails(404, "not_found")
	})
}

func TestEachPromptEndsWithItsOwnTurn(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.T3.Type(sim.MainThread, "STREAM typed at the laptop")
		first, failing, last := l.Desk.Submit(
			rig.Prompt("STREAM ECHO one two"),
			rig.Patiently,
		), l.Desk.Submit(
			rig.Prompt("FAIL"),
			rig.Patiently,
		), l.Desk.Submit(
			rig.Prompt("ECHO three"),
			rig.Patiently,
		)

		assert.Equal(t, "ECHO three", l.PassTimeUntilStatus(last, "completed").Text("command.result.response"))
		assert.Equal(t, "STREAM ECHO one two", l.Owner.AwaitStatus(first, "completed").Text("command.result.response"))
		assert.Equal(t, "The scripted agent failed, as the prompt asked.", l.Owner.AwaitStatus(failing, "failed").Text("command.result.reason"))
		for _, turn := range l.Turns(sim.MainThread) {
			assert.NotEqual(t, "interrupted", turn.Status, "no prompt cut another short")
		}
	})
}

func TestSimultaneousCopiesOfARequestGiveOneTurn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		same := object{"clientRequestId": "pressed-once"}
		replies := rig.Together(32, func(int) rig.Reply { return l.Desk.Intend(rig.Prompt("deploy"), same) })

		id, originals := replies[0].Text("command.id"), 0
		for _, r := range replies {
			assert.Equal(t, id, r.Is(200, 202).Text("command.id"))
			if !r.Get("duplicate").Bool() {
				originals++
			}
		}
		assert.Equal(t, 1, originals)
		l.Owner.AwaitStatus(id, "completed")
		l.Desk.Intend(rig.Prompt("something else"), same).Fails(409, "idempotency_conflict")
		assert.Equal(t, []string{"deploy"}, l.Prompts())
		assert.Equal(t, []string{id}, l.Owner.Get("/v1/commands").Texts("commands.#.id"))
	})
}

func TestAPromptToAFullAccessThreadRunsInApprovalRequired(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		there, keep := object{"threadId": sim.FullAccessThread, "environmentId": l.ID}, object{"runtimeMode": "keep"}

		l.Desk.Intend(rig.Prompt("keep it"), there, keep).Fails(403, "runtime_mode_not_allowed")
		kept := l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Prompt("owner keeps"), there, keep)).Is(202)
		assert.Equal(t, "full-access", l.Owner.AwaitStatus(kept.Text("command.id"), "completed").Text("command.result.runtimeMode"))
		l.Owner.Do(http.MethodPut, "/v1/devices/"+l.Desk.ID+"/config", object{"allowKeepRuntimeMode": true}).Is(200)
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("device keeps"), there, keep), "completed")

		done := l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("by default"), there), "completed")
		assert.Equal(t, "approval-required", done.Text("command.result.runtimeMode"))
		assert.Equal(t, "full-access", done.Text("command.result.previousRuntimeMode"))
		turns := l.Turns(sim.FullAccessThread)
		require.Len(t, turns, 3)
		assert.Equal(t, []string{"full-access", "full-access", "approval-required"}, []string{turns[0].Mode, turns[1].Mode, turns[2].Mode})
	})
}

func TestTheLongestPromptArrivesIntact(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		text := "ECHO" + strings.Repeat("请运行测试并修复", 15_000)[4*3:]
		require.Len(t, []rune(text), 120_000)

		sent := l.Desk.Intend(rig.Prompt(text), object{"clientRequestId": "long-prompt"}).Is(202)
		assert.Less(t, len(sent.Body), 8192)
		assert.True(t, sent.Get("truncated").Bool())
		done := l.Owner.AwaitStatus(sent.Text("command.id"), "completed")
		assert.True(t, l.Prompts()[0] == text, "T3 has the whole prompt")
		assert.True(t, done.Text("command.result.response") == text, "the owner has the whole reply")

		onDevice := l.Desk.Get("/v1/device/requests/long-prompt").Is(200)
		assert.Less(t, len(onDevice.Body), 8192)
		assert.Equal(t, sent.Text("command.id"), onDevice.Text("command.id"))
		assert.True(t, strings.HasPrefix(text, onDevice.Text("command.result.response")))
		assert.Greater(t, len(onDevice.Text("command.result.response")), 1000)

		assert.Contains(t, l.Desk.Intend(rig.Prompt(text+"字")).Fails(400, "invalid_request").Text("error.message"), "120000")
		assert.Len(t, l.Prompts(), 1)
	})
}

func TestPromptsWaitForALaptopThatIsOff(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.SwitchOff()
		l.Clock.Advance(2 * time.Minute)
		refused := l.Desk.Intend(rig.Prompt("impatient")).Fails(502, "connector_offline")
		assert.Equal(t, "connector_offline", refused.Text("error.details.code"))

		first := l.Desk.Intend(rig.Prompt("first"), rig.Patiently).Is(202)
		assert.Equal(t, "queued", first.Text("command.status"))
		assert.Equal(t, "processing", first.Text("recovery"))
		expiring := l.Desk.Submit(rig.Prompt("too late"), object{"deliverWithinSeconds": 600})
		withdrawn := l.Desk.Submit(rig.Prompt("never mind"), rig.Patiently)
		second := l.Desk.Submit(rig.Prompt("second"), rig.Patiently)
		assert.Equal(t, "cancelled", l.Owner.Post("/v1/commands/"+withdrawn+"/cancel", nil).Is(200).Text("command.status"))

		l.Clock.Advance(time.Hour)
		l.StartConnector()
		l.Owner.AwaitStatus(second, "completed")
		l.Owner.AwaitStatus(first.Text("command.id"), "completed")
		assert.Equal(t, "request_deadline", l.Owner.AwaitStatus(expiring, "failed").Text("command.result.code"))
		assert.Equal(t, []string{"first", "second"}, l.Prompts())
		l.Owner.Post("/v1/commands/"+second+"/cancel", nil).Fails(409, "not_cancellable")
	})
}

func TestAnExpiredCommandEndsWithoutAnyoneReadingIt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		l.Desk.Submit(rig.Prompt("too late"), object{"deliverWithinSeconds": 3600})
		l.Clock.Advance(time.Hour)
		l.PassTimeUntil("tick and the worker have ended it", func() bool {
			return l.Owner.Get("/v1/audit").Get(`events.#(action=="command.failed")`).Exists()
		})
	})
}

func TestAPromptToAMissingOrArchivedThreadFails(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.T3.Archive(sim.MainThread)
		rig.Until(t, "the thread has left the projection", func() bool {
			return len(l.Owner.Get("/v1/t3/environments/"+l.ID+"/snapshot").Texts("snapshot.threads.#.id")) == 1
		})
		for _, threadID := range []string{sim.MainThread, "no-such-thread"} {
			id := l.Desk.With("Prefer", "respond-async").Submit(rig.Prompt("hello"), object{"threadId": threadID})
			assert.Equal(t, "thread_not_found", l.Owner.AwaitStatus(id, "failed").Text("command.result.code"))
		}
		assert.Empty(t, l.Prompts())
	})
}

func TestEveryIntentThatBecomesAPrompt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		for _, intent := range []object{
			rig.Shell("echo '```'"), rig.SessionControl("Continue"), {"type": "audio_prompt", "transcript": "spoken"}, {"type": " Camera_Prompt ", "prompt": "look"},
		} {
			l.Owner.AwaitStatus(l.Desk.Submit(intent), "completed")
		}
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("asked"), object{"followUpInstruction": "and more"}), "completed")
		prompts := l.Prompts()
		assert.Contains(t, prompts[0], "\n``````sh\necho '```'\n``````")
		assert.Equal(t, []string{"Continue", "spoken", "look", "asked\n\nand more"}, prompts[1:])
	})
}

func TestReadsAnswerFromTheProjectionWhileTheLaptopIsOff(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.T3.Type(sim.MainThread, "ECHO typed at the laptop")
		main := fmt.Sprintf(`snapshot.threads.#(id==%q).`, sim.MainThread)
		snapshot := func() rig.Reply { return l.Owner.Get("/v1/t3/environments/" + l.ID + "/snapshot").Is(200) }
		rig.Until(t, "the reply is in the projection", func() bool {
			now := snapshot()
			return now.Text(main+"latestReply.text") == "ECHO typed at the laptop" && now.Text(main+"latestTurn.state") == "completed"
		})
		assert.False(t, snapshot().Get("stale").Bool())
		assert.Equal(t, "2 threads", l.Owner.Post("/v1/t3/environments/"+l.ID+"/check", nil).Is(200).Text("screen.line2"))

		l.SwitchOff()
		assert.True(t, snapshot().Get("stale").Bool())
		assert.Equal(t, []string{"Simulated project"}, snapshot().Texts("snapshot.projects.#.title"))
		status := l.Desk.Intend(object{"type": "status"}).Is(200)
		assert.Equal(t, "completed", status.Text("screen.state"))
		assert.True(t, status.Get("screen.stale").Bool())
		assert.NotEmpty(t, status.Text("screen.observedAt"))
		assert.Equal(t, "network_unreachable", l.Owner.Post("/v1/t3/environments/"+l.ID+"/check", nil).Is(200).Text("reason"))

		l.T3.Archive(sim.FullAccessThread)
		l.T3.AddThread("thread-new", "Made while offline", "auto")
		l.StartConnector()
		l.AwaitLive()
		assert.Equal(t, []string{sim.MainThread, "thread-new"}, snapshot().Texts("snapshot.threads.#.id"))
	})
}

func TestAPromptOutwaitsATurnWhoseModeCannotChange(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.T3.AddThread(sim.FixedModeThread, "Fixed", "full-access")
		l.T3.Type(sim.FixedModeThread, "SLOW")
		desk := l.Owner.AddDevice("agent-controller", l.ID, sim.FixedModeThread)
		rig.Until(t, "the turn is shown", func() bool {
			return desk.Get("/v1/device/threads").Text("threads.#(selected==true).status") == "running"
		})
		id := desk.Submit(rig.Prompt("next"))
		later := l.Clock.Now().Add(70 * time.Second)
		l.PassTimeUntil("the usual deadline has passed", func() bool { return l.Clock.Now().After(later) })
		assert.Equal(t, "queued", l.Owner.Status(id))
		l.T3.Hurry(sim.FixedModeThread)
		l.PassTimeUntilStatus(id, "completed")
		assert.Equal(t, "approval-required", l.Turns(sim.FixedModeThread)[1].Mode)
	})
}
