package commands_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/e2e/rig"
	"agentcontroller/shared/platform/queue"
	"agentcontroller/shared/protocol"
)

func TestARevokedDevicesPostedPromptNeverRuns(t *testing.T) {
	for name, away := range map[string]func(*rig.Laptop) (comeBack func()){
		"the laptop is asleep": func(l *rig.Laptop) func() {
			l.Uplink.Silence()
			return func() { l.Clock.Advance(8 * time.Hour) }
		},
		"T3 is closed": func(l *rig.Laptop) func() {
			l.StopT3()
			return func() {}
		},
	} {
		rig.RunCase(t, name, func(t *testing.T) {
			l := rig.NewWorld(t).AddLaptop(2)
			comeBack := away(l)
			id := l.Hurried().Submit(rig.Prompt("from a stolen device"), rig.Patiently)
			l.Owner.Post("/v1/devices/"+l.Desk.ID+"/revoke", nil).Is(200)
			comeBack()
			assert.Equal(t, "submitter_revoked", l.PassTimeUntilStatus(id, "cancelled").Text("command.result.code"))
			assert.Empty(t, l.Prompts())
		})
	}
}

func TestStopWithdrawsAPromptThatWaitsForT3(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.StopT3()
		first, second := l.Hurried().Submit(rig.Prompt("first"), rig.Patiently), l.Hurried().Submit(rig.Prompt("second"), rig.Patiently)
		l.Hurried().Submit(rig.SessionControl("stop"))
		assert.Contains(t, l.Owner.AwaitStatus(first, "cancelled").Text("command.result.reason"), "stopped")
		l.Owner.AwaitStatus(second, "cancelled")

		l.StartT3()
		l.PassTimeUntilStatus(l.Hurried().Submit(rig.Prompt("later"), rig.Patiently), "completed")
		assert.Equal(t, []string{"later"}, l.Prompts())
	})
}

func TestACardThatWasStillOnItsWayDiesWithT3(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		frames := rig.DropFirst(l.Uplink, true, `"blocker":{`, rig.Discard)
		id := l.Desk.Submit(rig.Prompt("APPROVE"))
		rig.Until(t, "the card's frame is lost", func() bool { return frames.Load() == 1 })
		l.StopT3()
		l.StartT3()
		l.PassTimeUntilStatus(id, "cancelled")

		start := l.Clock.Now()
		l.PassTimeUntil("every resend has had its time", func() bool { return l.Clock.Since(start) > 10*time.Second })
		rig.Until(t, "no card is left", l.NothingWaits)
	})
}

func TestTheCardsOfALaptopThatIsGoneForGoodAreNotShown(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.T3.Type("thread-main", "APPROVE")
		l.AwaitCard("providerApprovals")
		l.SwitchOff()
		l.Clock.Advance(8 * 24 * time.Hour)
		assert.True(t, l.NothingWaits())
	})
}

func withdraw(c rig.Caller, id string) rig.Reply { return c.Post("/v1/commands/"+id+"/withdraw", nil) }

func waitsInT3(l *rig.Laptop, id string) bool {
	return l.Owner.Command(id).Get("command.result.waitingInT3").Bool()
}

// queueBehindSlowTurn returns a running prompt, and one that the laptop keeps behind it.
func queueBehindSlowTurn(l *rig.Laptop) (running, waiting string) {
	running = l.Desk.Submit(rig.Prompt("SLOW"))
	l.Owner.AwaitStatus(running, "dispatched")
	waiting = l.Hurried().Submit(rig.Prompt("second thoughts"), rig.Patiently)
	if l.T3Setup.Protocol == 2 {
		l.Owner.AwaitStatus(waiting, "dispatched")
	}
	return running, waiting
}

func TestAWithdrawalTakesBackOnlyItsOwnPrompt(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		running, waiting := queueBehindSlowTurn(l)
		kept := l.Hurried().Submit(rig.Prompt("SLOW too"))
		assert.Equal(t, []bool{false, version == 2}, []bool{waitsInT3(l, running), waitsInT3(l, waiting)})
		assert.Equal(t, "null", l.Owner.Command(waiting).Get("command.withdrawRequestedAt").Raw)
		l.Owner.Post("/v1/commands/"+waiting+"/cancel", nil).Fails(409, "not_cancellable")

		assert.NotEmpty(t, withdraw(l.Owner, waiting).Is(202).Text("command.withdrawRequestedAt"))
		ended := l.Owner.AwaitStatus(waiting, "cancelled").Get("command.result.[code,reason,waitingInT3]")
		assert.JSONEq(t, `["withdrawn","It was withdrawn before it started."]`, ended.Raw)
		assert.True(t, withdraw(l.Owner, waiting).Is(200).Get("duplicate").Bool())

		withdraw(l.Owner, running).Is(202)
		rig.Until(t, "the connector says that it has started", func() bool { return withdraw(l.Owner, running).Status == 200 })
		l.T3.Hurry(sim.MainThread)
		l.Owner.AwaitStatus(running, "completed")
		l.Owner.AwaitStatus(kept, "dispatched")
		rig.Until(t, "the next has started", func() bool { return !waitsInT3(l, kept) })
		l.T3.Hurry(sim.MainThread)
		l.Owner.AwaitStatus(kept, "completed")
		assert.Equal(t, "completed", withdraw(l.Owner, kept).Is(200).Text("command.status"))
		for _, turn := range l.Turns(sim.MainThread) {
			assert.Equal(t, turn.Text == "second thoughts", turn.StartedAt == "", turn.Text)
		}
	})
}

func TestAWithdrawalIsRepeatedUntilItArrives(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		_, waiting := queueBehindSlowTurn(l)
		posts := rig.DropFirst(l.Uplink, false, `"withdrawn":`, rig.Discard)
		withdraw(l.Owner, waiting).Is(202)
		rig.Until(t, "the first post is lost", func() bool { return posts.Load() > 0 })
		l.PassTimeUntilStatus(waiting, "cancelled")
	})
}

func TestAWithdrawalWaitsForTheLaptop(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		_, waiting := queueBehindSlowTurn(l)
		l.SwitchOff()
		unsent := l.Hurried().Submit(rig.Prompt("never posted"), rig.Patiently)
		assert.Equal(t, "cancelled", withdraw(l.Owner, unsent).Is(200).Text("command.status"))
		assert.NotEqual(t, "cancelled", withdraw(l.Owner, waiting).Is(202).Text("command.status"))
		l.StartConnector()
		l.Owner.AwaitStatus(waiting, "cancelled")
	})
}

func TestAPromptThatStartedWhileItsWithdrawalWaitedGoesOn(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		_, waiting := queueBehindSlowTurn(l)
		l.SwitchOff()
		withdraw(l.Owner, waiting).Is(202)
		l.T3.Hurry(sim.MainThread)
		rig.Until(t, "it has run", func() bool { return l.Turns(sim.MainThread)[1].Status == "completed" })
		l.StartConnector()
		l.Owner.AwaitStatus(waiting, "completed")
	})
}

// lostMessages is a queue that delivers nothing, so that only the minute's tick does background work.
type lostMessages struct{ queue.Queue }

func (lostMessages) Send(context.Context, string, time.Duration) error { return nil }

func TestAnOverduePromptIsNotPostedAsItsLaneMovesUp(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t)
		w.Gateway.Queues.Work = lostMessages{w.Gateway.Queues.Work}
		w.Serve()
		p := w.AddPeer(rig.WorkspaceOf(rig.LocalReady))
		p.ShowThread(protocol.Thread{ID: rig.OwnThread, RuntimeMode: protocol.ModeApprovalRequired})
		desk := w.Owner.AddDevice("agent-controller", p.ID, rig.OwnThread).With("Prefer", "respond-async")
		first := desk.Submit(rig.Prompt("first"))
		second := desk.Submit(rig.Prompt("second"), rig.Object{"deliverWithinSeconds": 5})

		w.Clock.Advance(10 * time.Second)
		p.Tell(protocol.TypeAccepted, protocol.Outcome{RequestID: first, Status: protocol.StatusDispatched, Accepted: true})
		assert.Equal(t, "request_deadline", w.Owner.Get("/v1/commands/"+second).Text("command.result.code"))
		p.Heard.Await(protocol.TypeRequest, first)
		assert.Len(t, p.Heard.Named(protocol.TypeRequest), 1)
	})
}
