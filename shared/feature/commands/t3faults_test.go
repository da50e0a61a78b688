package commands_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

// What the connector makes of a T3 Code that misbehaves.

func awaitRunning(l *rig.Laptop) {
	rig.Until(l.T, "a turn runs", func() bool {
		turns := l.Turns(sim.MainThread)
		return len(turns) > 0 && turns[len(turns)-1].Status == "running"
	})
}

func TestARequestThatOpensAfterAnInterruptIsSettledToo(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		owner := l.Desk.With("Prefer", "respond-async")
		for _, action := range []string{"interrupt", "stop"} {
			id := owner.Submit(rig.Prompt("SLOW STUBBORN"))
			awaitRunning(l)
			l.Owner.AwaitStatus(owner.Submit(rig.SessionControl(action)), "completed")
			l.Owner.AwaitStatus(id, "cancelled")
			rig.Until(t, "the card has gone", l.NothingWaits)
		}
		assert.Equal(t, "cancel", l.Turns(sim.MainThread)[0].Request.Answer)
	})
}

func TestAnInterruptThatHangsT3SaysSo(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		owner := l.Desk.With("Prefer", "respond-async")
		owner.Submit(rig.Prompt("SLOW APPROVE"))
		awaitRunning(l)
		l.T3Link.SetJudge(func(outbound bool, message string) rig.Fate {
			if outbound && strings.Contains(message, `.interrupt"`) {
				l.T3.Hurry(sim.MainThread)
				rig.Until(t, "the request has opened", func() bool { return l.Turns(sim.MainThread)[0].Request.ID != "" })
			}
			return rig.Pass
		})
		interrupt := owner.Submit(rig.SessionControl("interrupt"))
		rig.Until(t, "the request is dismissed", func() bool { return l.Turns(sim.MainThread)[0].Request.Answer == "cancel" })
		result := l.PassTimeUntilStatus(interrupt, "unknown").Get("command.result")
		assert.Equal(t, "turn_not_ended", result.Get("code").Str)
		assert.Contains(t, result.Get("reason").Str, "restart T3 Code")
	})
}

func TestAPromptThatT3KeepsHidingFreesItsLane(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		owner := l.Desk.With("Prefer", "respond-async")
		hidden := owner.Submit(rig.Prompt("SLOW"))
		l.Owner.AwaitStatus(hidden, "dispatched")
		l.T3.RefuseReads(sim.MainThread, true)
		l.T3Link.CutAll()
		assert.Contains(t, l.PassTimeUntilStatus(hidden, "unknown").Text("command.result.reason"), "Failed to load")

		l.T3.RefuseReads(sim.MainThread, false)
		l.T3.Hurry(sim.MainThread)
		l.PassTimeUntilStatus(owner.Submit(rig.Prompt("next")), "completed")
	})
}

func TestAnAnswerThatT3KeepsHidingFreesItsLane(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		owner := l.Desk.With("Prefer", "respond-async")
		owner.Submit(rig.Prompt("APPROVE"))
		requestID := l.AwaitCard("providerApprovals").Text("providerApprovals.0.requestId")
		l.T3Link.SetJudge(func(outbound bool, message string) rig.Fate {
			if outbound && strings.Contains(message, "runtime-request.respond") {
				l.T3.RefuseReads(sim.MainThread, true)
				l.T3.RefuseCommands("runtime-request.respond")
				l.T3Link.Judge = nil
				return rig.Cut
			}
			return rig.Pass
		})
		l.PassTimeUntilStatus(owner.Submit(rig.Decision(requestID, "accept")), "unknown")
	})
}

func TestAPromptThatDidNotRunSaysThatTheModeChanged(t *testing.T) {
	promptType := map[int]string{1: "thread.turn.start", 2: "message.dispatch"}
	failures := map[string]func(l *rig.Laptop, commandType string){
		"refused": func(l *rig.Laptop, commandType string) { l.T3.RefuseCommands(commandType) },
		"late": func(l *rig.Laptop, commandType string) {
			l.T3Link.SetJudge(func(_ bool, message string) rig.Fate {
				if strings.Contains(message, commandType) {
					return rig.Cut
				}
				return rig.Pass
			})
		},
	}
	rig.OnBothProtocols(t, func(t *testing.T, version int) {
		for name, fail := range failures {
			rig.RunCase(t, name, func(t *testing.T) {
				l := rig.NewWorld(t).AddLaptop(version)
				fail(l, promptType[version])
				desk := l.Owner.AddDevice("agent-controller", l.ID, sim.FullAccessThread).With("Prefer", "respond-async")
				result := l.PassTimeUntilStatus(desk.Submit(rig.Prompt("hello")), "failed").Get("command.result")
				assert.Equal(t, "full-access", result.Get("previousRuntimeMode").Str)
				assert.Contains(t, result.Get("reason").Str, "from full-access to approval-required")
				assert.Empty(t, l.Turns(sim.FullAccessThread))
			})
		}
	})
}

func TestAReplyStandsUnderItsOwnPrompt(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		owner := l.Desk.With("Prefer", "respond-async")
		owner.Submit(rig.Prompt("SLOW ECHO STREAM first"))
		awaitRunning(l)
		second := owner.Submit(rig.Prompt("ECHO second"))
		l.Owner.AwaitStatus(second, "dispatched")
		roles := func() []string {
			return l.Owner.Get("/v1/t3/environments/" + l.ID + "/threads/" + sim.MainThread + "/messages").Is(200).Texts("messages.#.role")
		}
		l.T3.Hurry(sim.MainThread)
		rig.Until(t, "the reply has begun", func() bool { return len(roles()) == 3 })
		assert.Equal(t, []string{"user", "assistant", "user"}, roles(), "while the second prompt waits")
		l.PassTimeUntilStatus(second, "completed")
		assert.Equal(t, []string{"user", "assistant", "user", "assistant"}, roles())
	})
}

func TestATurnWhoseInterruptIsRefusedIsNotShownAsInterrupted(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(1)
		prompt := l.Desk.Submit(rig.Prompt("SLOW"))
		l.PassTimeUntil("its turn runs", func() bool {
			return l.Owner.Get(l.ThreadPath(sim.MainThread)).Text("thread.latestTurn.state") == "running"
		})
		l.T3.RefuseCommands("thread.turn.interrupt")
		l.PassTimeUntilStatus(l.Hurried().Submit(rig.SessionControl("interrupt")), "failed")

		l.T3.Hurry(sim.MainThread)
		l.PassTimeUntilStatus(prompt, "completed")
		assert.Equal(t, "completed", l.Owner.Get(l.ThreadPath(sim.MainThread)).Text("thread.latestTurn.state"))
	})
}
