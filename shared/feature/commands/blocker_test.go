package commands_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/model/device"
)

func TestTheFirstAnswerToAnApprovalWins(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		id := l.Desk.Submit(rig.Prompt("APPROVE"))
		poll := l.AwaitCard("providerApprovals")
		requestID := poll.Text("providerApprovals.0.requestId")
		assert.Equal(t, "npm test", poll.Text("providerApprovals.0.detail"))
		assert.Equal(t, []string{"accept", "decline", "cancel"}, poll.Texts("allowedDecisions"))
		assert.Equal(t, "npm test", l.Owner.AwaitStatus(id, "dispatched").Text("blockers.0.detail"))

		there := object{"environmentId": l.ID, "threadId": sim.MainThread}
		l.Owner.Scoped("read", "send").Post("/v1/intents", rig.IntentRequest(rig.Decision(requestID, "accept"), there)).Fails(403, "insufficient_scope")
		l.Desk.Intend(rig.Decision(requestID, "acceptForSession")).Fails(403, "policy_blocked")
		l.Desk.Intend(rig.Decision("no-such-request", "accept")).Fails(404, "request_not_found")

		answer := l.Desk.Submit(rig.Decision(requestID, "Approve"))
		again := l.Owner.Post("/v1/intents", rig.IntentRequest(rig.Decision(requestID, "accept"), there)).Is(200)
		assert.True(t, again.Get("duplicate").Bool())
		assert.Equal(t, answer, again.Text("command.id"))
		l.Desk.Intend(rig.Decision(requestID, "decline")).Fails(409, "already_answered")

		l.Owner.AwaitStatus(answer, "completed")
		assert.Equal(t, "You answered: accept", l.Owner.AwaitStatus(id, "completed").Text("command.result.response"))
		assert.True(t, l.NothingWaits())
	})
}

func TestAQuestionOnAnUnwatchedThreadIsShownAndAnswered(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		l.T3.Type(sim.FullAccessThread, "ASK")
		card := l.AwaitCard("userInputRequests").Get("userInputRequests.0")
		assert.Equal(t, "Which database?", card.Get("prompt").String())
		assert.JSONEq(t, `["SQLite","Postgres"]`, card.Get("options").Raw)
		answer := func(label string) rig.Reply {
			intent := object{
				"type":      "user_input_response",
				"requestId": card.Get("requestId").String(),
				"answers":   object{card.Get("questionId").String(): label},
			}
			return l.Desk.Intend(intent, object{"threadId": card.Get("threadId").String()})
		}

		answer("MySQL").Fails(400, "invalid_request")
		l.Owner.AwaitStatus(answer(" Postgres ").Is(200, 202).Text("command.id"), "completed")
		assert.JSONEq(t, `{"db":"Postgres"}`, l.Turns(sim.FullAccessThread)[0].Request.Answer)
	})
}

func TestAnAnswerWaitsForTheLaptop(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		id := l.Desk.Submit(rig.Prompt("APPROVE"))
		requestID := l.AwaitCard("providerApprovals").Text("providerApprovals.0.requestId")
		l.SwitchOff()
		l.Clock.Advance(device.OnlineFor * 100)
		assert.True(t, l.AwaitCard("providerApprovals").Get("providerApprovals.0.stale").Bool())

		assert.Equal(t, "queued", l.Desk.Intend(rig.Decision(requestID, "decline")).Is(202).Text("command.status"))
		l.StartConnector()
		assert.Equal(t, "You answered: decline", l.Owner.AwaitStatus(id, "completed").Text("command.result.response"))
	})
}

func TestARestartOfT3ClosesTheCardAndEndsTheTurn(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		id := l.Desk.Submit(rig.Prompt("APPROVE"))
		requestID := l.AwaitCard("providerApprovals").Text("providerApprovals.0.requestId")

		l.StopT3()
		l.StartT3()
		assert.Equal(t, "turn_cancelled", l.PassTimeUntilStatus(id, "cancelled").Text("command.result.code"))
		rig.Until(t, "the card has gone", l.NothingWaits)
		l.Desk.Intend(rig.Decision(requestID, "accept")).Fails(409, "request_closed")
		l.PassTimeUntilStatus(l.Desk.Submit(rig.Prompt("the thread works again"), rig.Patiently), "completed")
		assert.True(t, l.NothingWaits())
	})
}

func TestAnInterruptSettlesWhatIsOpenFirst(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		for word, list := range map[string]string{"APPROVE": "providerApprovals", "ASK": "userInputRequests"} {
			id := l.Desk.Submit(rig.Prompt(word))
			l.AwaitCard(list)
			l.Owner.AwaitStatus(l.Desk.Submit(rig.SessionControl("interrupt")), "completed")
			assert.Equal(t, "interrupted", l.Owner.AwaitStatus(id, "cancelled").Text("command.result.code"))
			rig.Until(t, "the card has gone", l.NothingWaits)
		}
		assert.True(t, l.Owner.AwaitStatus(l.Desk.Submit(rig.SessionControl("interrupt")), "completed").Get("command.result.alreadyStopped").Bool())
	})
}

func TestAStopWaitsForALaptopThatIsOff(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		slow := l.Desk.Submit(rig.Prompt("APPROVE"))
		l.AwaitCard("providerApprovals")
		l.SwitchOff()
		l.Clock.Advance(2 * time.Minute)
		stop, later := l.Desk.Submit(rig.SessionControl("stop")), l.Desk.Submit(rig.Prompt("after the stop"), rig.Patiently)
		l.Clock.Advance(time.Hour)
		l.StartConnector()
		l.Owner.AwaitStatus(stop, "completed")
		l.Owner.AwaitStatus(slow, "cancelled")
		l.Owner.AwaitStatus(later, "completed")
	})
}

func TestAnyCommandThatLapsesIsToldOf(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.SwitchOff()
		interrupt := l.Hurried().Submit(rig.SessionControl("interrupt"))
		l.PassTimeUntilStatus(interrupt, "failed")
		assert.Equal(t, []string{interrupt}, l.Owner.Get("/v1/notifications").Texts(`notifications.#(kind=="command.failed")#.commandId`))
	})
}

func TestStopCancelsEarlierPromptsButNotLaterOnes(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		desk := l.Desk.With("Prefer", "respond-async")
		earlier := []string{desk.Submit(rig.Prompt("SLOW"))}
		l.Owner.AwaitStatus(earlier[0], "dispatched")
		earlier = append(earlier, desk.Submit(rig.Prompt("second")), desk.Submit(rig.Prompt("third")))
		stop, later := desk.Submit(rig.SessionControl("stop")), desk.Submit(rig.Prompt("after the stop"))

		l.Owner.AwaitStatus(stop, "completed")
		l.Owner.AwaitStatus(later, "completed")
		for _, id := range earlier {
			l.Owner.AwaitStatus(id, "cancelled")
		}
		var started []string
		for _, turn := range l.Turns(sim.MainThread) {
			if turn.StartedAt != "" {
				started = append(started, turn.Text)
			}
		}
		assert.Equal(t, []string{"SLOW", "after the stop"}, started)
	})
}

func TestTerminalInputIsHeldAndThenPassedByteForByte(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		const data = "  ls -l\r\x03\n"
		l.Desk.Intend(rig.TerminalInput(data)).Fails(403, "policy_blocked")

		held := l.Typist().Intend(rig.TerminalInput(data)).Is(200)
		assert.Equal(t, "baseline.terminal-input", held.Text("policy.matchedRule"))
		l.Owner.Post("/v1/commands/"+held.Text("command.id")+"/approve", nil).Is(202)
		l.Owner.AwaitStatus(held.Text("command.id"), "completed")
		typed, err := sim.Typed(l.T3Setup.BaseDir)
		require.NoError(t, err)
		assert.Equal(t, []string{data}, typed)
	})
}
