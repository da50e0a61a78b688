package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

// What the connector makes of a T3 Code that misbehaves.

func (l *laptop) awaitRunning() {
	until(l.t, "a turn runs", func() bool {
		turns := l.turns(sim.MainThread)
		return len(turns) > 0 && turns[len(turns)-1].Status == "running"
	})
}

func TestARequestThatOpensAfterAnInterruptIsSettledToo(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		owner := l.desk.with("Prefer", "respond-async")
		for _, action := range []string{"interrupt", "stop"} {
			id := owner.submit(prompt("SLOW STUBBORN"))
			l.awaitRunning()
			l.owner.awaitStatus(owner.submit(control(action)), "completed")
			l.owner.awaitStatus(id, "cancelled")
			until(t, "the card has gone", l.nothingWaits)
		}
		assert.Equal(t, "cancel", l.turns(sim.MainThread)[0].Request.Answer)
	})
}

func TestAnInterruptThatHangsT3SaysSo(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		owner := l.desk.with("Prefer", "respond-async")
		owner.submit(prompt("SLOW APPROVE"))
		l.awaitRunning()
		l.t3Link.setJudge(func(outbound bool, message string) fate {
			if outbound && strings.Contains(message, `.interrupt"`) {
				l.t3.Hurry(sim.MainThread)
				until(t, "the request has opened", func() bool { return l.turns(sim.MainThread)[0].Request.ID != "" })
			}
			return pass
		})
		interrupt := owner.submit(control("interrupt"))
		until(t, "the request is dismissed", func() bool { return l.turns(sim.MainThread)[0].Request.Answer == "cancel" })
		result := l.passTimeUntilStatus(interrupt, "unknown").get("command.result")
		assert.Equal(t, "turn_not_ended", result.Get("code").Str)
		assert.Contains(t, result.Get("reason").Str, "restart T3 Code")
	})
}

func TestAPromptThatT3KeepsHidingFreesItsLane(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		owner := l.desk.with("Prefer", "respond-async")
		hidden := owner.submit(prompt("SLOW"))
		l.owner.awaitStatus(hidden, "dispatched")
		l.t3.RefuseReads(sim.MainThread, true)
		l.t3Link.cutAll()
		assert.Contains(t, l.passTimeUntilStatus(hidden, "unknown").text("command.result.reason"), "Failed to load")

		l.t3.RefuseReads(sim.MainThread, false)
		l.t3.Hurry(sim.MainThread)
		l.passTimeUntilStatus(owner.submit(prompt("next")), "completed")
	})
}

func TestAnAnswerThatT3KeepsHidingFreesItsLane(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	owner := l.desk.with("Prefer", "respond-async")
	owner.submit(prompt("APPROVE"))
	requestID := l.awaitCard("providerApprovals").text("providerApprovals.0.requestId")
	l.t3Link.setJudge(func(outbound bool, message string) fate {
		if outbound && strings.Contains(message, "runtime-request.respond") {
			l.t3.RefuseReads(sim.MainThread, true)
			l.t3.RefuseCommands("runtime-request.respond")
			l.t3Link.judge = nil
			return cut
		}
		return pass
	})
	l.passTimeUntilStatus(owner.submit(decision(requestID, "accept")), "unknown")
}

func TestAPromptThatDidNotRunSaysThatTheModeChanged(t *testing.T) {
	promptType := map[int]string{1: "thread.turn.start", 2: "message.dispatch"}
	failures := map[string]func(l *laptop, commandType string){
		"refused": func(l *laptop, commandType string) { l.t3.RefuseCommands(commandType) },
		"late": func(l *laptop, commandType string) {
			l.t3Link.setJudge(func(_ bool, message string) fate {
				if strings.Contains(message, commandType) {
					return cut
				}
				return pass
			})
		},
	}
	onBothProtocols(t, func(t *testing.T, version int) {
		for name, fail := range failures {
			t.Run(name, func(t *testing.T) {
				l := newWorld(t).addLaptop(version)
				fail(l, promptType[version])
				desk := l.owner.addDevice("agent-controller", l.id, sim.FullAccessThread).with("Prefer", "respond-async")
				result := l.passTimeUntilStatus(desk.submit(prompt("hello")), "failed").get("command.result")
				assert.Equal(t, "full-access", result.Get("previousRuntimeMode").Str)
				assert.Contains(t, result.Get("reason").Str, "from full-access to approval-required")
				assert.Empty(t, l.turns(sim.FullAccessThread))
			})
		}
	})
}

func TestAReplyStandsUnderItsOwnPrompt(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	owner := l.desk.with("Prefer", "respond-async")
	owner.submit(prompt("SLOW ECHO STREAM first"))
	l.awaitRunning()
	second := owner.submit(prompt("ECHO second"))
	l.owner.awaitStatus(second, "dispatched")
	roles := func() []string {
		return l.owner.get("/v1/t3/environments/" + l.id + "/threads/" + sim.MainThread + "/messages").is(200).texts("messages.#.role")
	}
	l.t3.Hurry(sim.MainThread)
	until(t, "the reply has begun", func() bool { return len(roles()) == 3 })
	assert.Equal(t, []string{"user", "assistant", "user"}, roles(), "while the second prompt waits")
	l.passTimeUntilStatus(second, "completed")
	assert.Equal(t, []string{"user", "assistant", "user", "assistant"}, roles())
}
