package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/shared/model/device"
)

func TestTheFirstAnswerToAnApprovalWins(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		id := l.desk.submit(prompt("APPROVE"))
		poll := l.awaitCard("providerApprovals")
		requestID := poll.text("providerApprovals.0.requestId")
		assert.Equal(t, "npm test", poll.text("providerApprovals.0.detail"))
		assert.Equal(t, []string{"accept", "decline", "cancel"}, poll.texts("allowedDecisions"))
		assert.Equal(t, "npm test", l.owner.awaitStatus(id, "dispatched").text("blockers.0.detail"))

		there := object{"environmentId": l.id, "threadId": sim.MainThread}
		l.owner.scoped("read", "send").post("/v1/intents", request(decision(requestID, "accept"), there)).fails(403, "insufficient_scope")
		l.desk.intend(decision(requestID, "acceptForSession")).fails(403, "policy_blocked")
		l.desk.intend(decision("no-such-request", "accept")).fails(404, "request_not_found")

		answer := l.desk.submit(decision(requestID, "Approve"))
		again := l.owner.post("/v1/intents", request(decision(requestID, "accept"), there)).is(200)
		assert.True(t, again.get("duplicate").Bool())
		assert.Equal(t, answer, again.text("command.id"))
		l.desk.intend(decision(requestID, "decline")).fails(409, "already_answered")

		l.owner.awaitStatus(answer, "completed")
		assert.Equal(t, "You answered: accept", l.owner.awaitStatus(id, "completed").text("command.result.response"))
		assert.True(t, l.nothingWaits())
	})
}

func TestAQuestionOnAnUnwatchedThreadIsShownAndAnswered(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		l.t3.Type(sim.FullAccessThread, "ASK")
		card := l.awaitCard("userInputRequests").get("userInputRequests.0")
		assert.Equal(t, "Which database?", card.Get("prompt").String())
		assert.JSONEq(t, `["SQLite","Postgres"]`, card.Get("options").Raw)
		answer := func(label string) reply {
			intent := object{"type": "user_input_response", "requestId": card.Get("requestId").String(), "answers": object{card.Get("questionId").String(): label}}
			return l.desk.intend(intent, object{"threadId": card.Get("threadId").String()})
		}

		answer("MySQL").fails(400, "invalid_request")
		l.owner.awaitStatus(answer(" Postgres ").is(200, 202).text("command.id"), "completed")
		assert.JSONEq(t, `{"db":"Postgres"}`, l.turns(sim.FullAccessThread)[0].Request.Answer)
	})
}

func TestAnAnswerWaitsForTheLaptop(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	id := l.desk.submit(prompt("APPROVE"))
	requestID := l.awaitCard("providerApprovals").text("providerApprovals.0.requestId")
	l.switchOff()
	l.clock.Advance(device.OnlineFor * 100)
	assert.True(t, l.awaitCard("providerApprovals").get("providerApprovals.0.stale").Bool())

	assert.Equal(t, "queued", l.desk.intend(decision(requestID, "decline")).is(202).text("command.status"))
	l.startConnector()
	assert.Equal(t, "You answered: decline", l.owner.awaitStatus(id, "completed").text("command.result.response"))
}

func TestARestartOfT3ClosesTheCardAndEndsTheTurn(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		id := l.desk.submit(prompt("APPROVE"))
		requestID := l.awaitCard("providerApprovals").text("providerApprovals.0.requestId")

		l.stopT3()
		l.startT3()
		assert.Equal(t, "turn_cancelled", l.passTimeUntilStatus(id, "cancelled").text("command.result.code"))
		until(t, "the card has gone", l.nothingWaits)
		l.desk.intend(decision(requestID, "accept")).fails(409, "request_closed")
		l.passTimeUntilStatus(l.desk.submit(prompt("the thread works again"), patiently), "completed")
		assert.True(t, l.nothingWaits())
	})
}

func TestAnInterruptSettlesWhatIsOpenFirst(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		for word, list := range map[string]string{"APPROVE": "providerApprovals", "ASK": "userInputRequests"} {
			id := l.desk.submit(prompt(word))
			l.awaitCard(list)
			l.owner.awaitStatus(l.desk.submit(control("interrupt")), "completed")
			assert.Equal(t, "interrupted", l.owner.awaitStatus(id, "cancelled").text("command.result.code"))
			until(t, "the card has gone", l.nothingWaits)
		}
		assert.True(t, l.owner.awaitStatus(l.desk.submit(control("interrupt")), "completed").get("command.result.alreadyStopped").Bool())
	})
}

func TestAStopWaitsForALaptopThatIsOff(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		slow := l.desk.submit(prompt("APPROVE"))
		l.awaitCard("providerApprovals")
		l.switchOff()
		l.clock.Advance(2 * time.Minute)
		stop, later := l.desk.submit(control("stop")), l.desk.submit(prompt("after the stop"), patiently)
		l.clock.Advance(time.Hour)
		l.startConnector()
		l.owner.awaitStatus(stop, "completed")
		l.owner.awaitStatus(slow, "cancelled")
		l.owner.awaitStatus(later, "completed")
	})
}

func TestAnyCommandThatLapsesIsToldOf(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.switchOff()
	interrupt := l.hurried().submit(control("interrupt"))
	l.passTimeUntilStatus(interrupt, "failed")
	assert.Equal(t, []string{interrupt}, l.owner.get("/v1/notifications").texts(`notifications.#(kind=="command.failed")#.commandId`))
}

func TestStopCancelsEarlierPromptsButNotLaterOnes(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		desk := l.desk.with("Prefer", "respond-async")
		earlier := []string{desk.submit(prompt("SLOW"))}
		l.owner.awaitStatus(earlier[0], "dispatched")
		earlier = append(earlier, desk.submit(prompt("second")), desk.submit(prompt("third")))
		stop, later := desk.submit(control("stop")), desk.submit(prompt("after the stop"))

		l.owner.awaitStatus(stop, "completed")
		l.owner.awaitStatus(later, "completed")
		for _, id := range earlier {
			l.owner.awaitStatus(id, "cancelled")
		}
		var started []string
		for _, turn := range l.turns(sim.MainThread) {
			if turn.StartedAt != "" {
				started = append(started, turn.Text)
			}
		}
		assert.Equal(t, []string{"SLOW", "after the stop"}, started)
	})
}

// typist is a device that may type into terminals, which no built-in profile allows.
func (l *laptop) typist() caller {
	l.owner.post("/v1/device-profiles", object{"id": "typist", "capabilities": []string{"terminal_input"}}).is(201)
	return l.owner.addDevice("typist", l.id, sim.MainThread)
}

func terminalInput(data string) object {
	return object{"type": "terminal_input", "terminalId": "term-1", "cwd": "/simulated", "data": data}
}

func TestTerminalInputIsHeldAndThenPassedByteForByte(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	const data = "  ls -l\r\x03\n"
	l.desk.intend(terminalInput(data)).fails(403, "policy_blocked")

	held := l.typist().intend(terminalInput(data)).is(200)
	assert.Equal(t, "baseline.terminal-input", held.text("policy.matchedRule"))
	l.owner.post("/v1/commands/"+held.text("command.id")+"/approve", nil).is(202)
	l.owner.awaitStatus(held.text("command.id"), "completed")
	typed, err := sim.Typed(l.t3Setup.BaseDir)
	require.NoError(t, err)
	assert.Equal(t, []string{data}, typed)
}
