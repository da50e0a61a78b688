package inbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
)

func TestAQuestionThatT3sAgentLeftIsACardUntilItIsAnsweredOrStopped(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(1)
		_, id := l.Raise("ASK LATER")
		slow := l.Hurried().Submit(rig.Prompt("SLOW"))
		l.Owner.AwaitStatus(slow, "dispatched")
		l.Owner.AwaitStatus(l.Hurried().Submit(rig.SessionControl("interrupt")), "completed")
		l.Owner.AwaitStatus(slow, "cancelled")
		assert.Equal(t, "interrupted", l.Owner.Get(l.ThreadPath(sim.MainThread)).Text("thread.latestTurn.state"))

		answered := l.Desk.Post("/v1/device/user-input/"+id, object{"answers": object{"db": "Postgres"}}).Is(202)
		l.Owner.AwaitStatus(answered.Text("command.id"), "completed")
		assert.Equal(t, []string{"ASK LATER", "SLOW", "Which database?\nPostgres"}, l.Prompts())
		l.Owner.AwaitInbox(0)

		l.Raise("ASK LATER")
		l.Owner.AwaitStatus(l.Hurried().Submit(rig.SessionControl("stop")), "completed")
		l.Owner.AwaitInbox(0)
	})
}

func TestT3sSubagentIsACardAfterItsTurnHasEnded(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(1)
		card, id := l.Raise("DELEGATE APPROVE: make")
		assert.Equal(t, "make", card.Get("detail").Str)
		l.Owner.AwaitStatus(l.Hurried().Submit(rig.Prompt("meanwhile")), "completed")
		assert.Equal(t, "1", l.Owner.Get(l.ThreadPath(sim.MainThread)).Text("thread.pendingApprovals"))
		assert.Equal(t, "false", l.Owner.Get(l.ThreadPath(sim.MainThread)).Text("thread.capabilities.steer"))

		answered := l.Desk.Post("/v1/device/provider-approvals/"+id, object{"decision": "accept"}).Is(202)
		l.Owner.AwaitStatus(answered.Text("command.id"), "completed")
		assert.Equal(t, "accept", l.Turns(sim.MainThread)[0].Request.Answer)
		l.Owner.AwaitInbox(0)
	})
}

func TestAnAnswerToT3sDeadSubagentIsNotCalledCompleted(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(1)
		_, id := l.Raise("DELEGATE VANISH APPROVE: make")
		l.Owner.AwaitStatus(l.Hurried().Submit(rig.Prompt("meanwhile")), "completed")
		answer := l.Hurried().Post("/v1/device/provider-approvals/"+id, object{"decision": "accept"}).Is(202).Text("command.id")
		assert.Equal(t, "request_closed", l.Owner.AwaitStatus(answer, "failed").Text("command.result.code"))
		l.Owner.AwaitInbox(0)
	})
}

func TestAnAnswerToT3sSubagentEndsTruthfullyWhenItsReceiptIsLost(t *testing.T) {
	for prompt, want := range map[string]string{"DELEGATE APPROVE: make": "completed", "DELEGATE VANISH APPROVE: make": "failed"} {
		t.Run(want, func(t *testing.T) {
			rig.Run(t, func(t *testing.T) {
				w := rig.NewWorld(t)
				l := w.AddLaptop(1)
				_, id := l.Raise(prompt)
				l.T3.LoseReceipt()
				answer := l.Hurried().Post("/v1/device/provider-approvals/"+id, object{"decision": "accept"}).Is(202).Text("command.id")
				status := func() string { return l.Owner.Command(answer).Text("command.status") }
				w.PassTimeUntil("the answer has ended", func() bool { return status() != "queued" && status() != "dispatched" })
				assert.Equal(t, want, status())
				l.Owner.AwaitInbox(0)
			})
		})
	}
}
