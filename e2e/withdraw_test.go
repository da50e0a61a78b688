package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"agentcontroller/connector/host/t3/sim"
)

func TestARevokedDevicesPostedPromptNeverRuns(t *testing.T) {
	for name, away := range map[string]func(*laptop) (comeBack func()){
		"the laptop is asleep": func(l *laptop) func() {
			l.uplink.silence()
			return func() { l.clock.Advance(8 * time.Hour) }
		},
		"T3 is closed": func(l *laptop) func() {
			l.stopT3()
			return func() {}
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).addLaptop(2)
			comeBack := away(l)
			id := l.hurried().submit(prompt("from a stolen device"), patiently)
			l.owner.post("/v1/devices/"+l.desk.id+"/revoke", nil).is(200)
			comeBack()
			assert.Equal(t, "submitter_revoked", l.passTimeUntilStatus(id, "cancelled").text("command.result.code"))
			assert.Empty(t, l.prompts())
		})
	}
}

func TestStopWithdrawsAPromptThatWaitsForT3(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.stopT3()
	first, second := l.hurried().submit(prompt("first"), patiently), l.hurried().submit(prompt("second"), patiently)
	l.hurried().submit(control("stop"))
	assert.Contains(t, l.owner.awaitStatus(first, "cancelled").text("command.result.reason"), "stopped")
	l.owner.awaitStatus(second, "cancelled")

	l.startT3()
	l.passTimeUntilStatus(l.hurried().submit(prompt("later"), patiently), "completed")
	assert.Equal(t, []string{"later"}, l.prompts())
}

func TestACardThatWasStillOnItsWayDiesWithT3(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	frames := dropFirst(l.uplink, true, `"blocker":{`, discard)
	id := l.desk.submit(prompt("APPROVE"))
	until(t, "the card's frame is lost", func() bool { return frames.Load() == 1 })
	l.stopT3()
	l.startT3()
	l.passTimeUntilStatus(id, "cancelled")

	start := l.clock.Now()
	l.passTimeUntil("every resend has had its time", func() bool { return l.clock.Since(start) > 10*time.Second })
	until(t, "no card is left", l.nothingWaits)
}

func TestTheCardsOfALaptopThatIsGoneForGoodAreNotShown(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.t3.Type("thread-main", "APPROVE")
	l.awaitCard("providerApprovals")
	l.switchOff()
	l.clock.Advance(8 * 24 * time.Hour)
	assert.True(t, l.nothingWaits())
}

func (c caller) withdraw(id string) reply { return c.post("/v1/commands/"+id+"/withdraw", nil) }

func (l *laptop) waitsInT3(id string) bool {
	return l.owner.command(id).get("command.result.waitingInT3").Bool()
}

// queueBehindSlowTurn returns a running prompt, and one that the laptop keeps behind it.
func (l *laptop) queueBehindSlowTurn() (running, waiting string) {
	running = l.desk.submit(prompt("SLOW"))
	l.owner.awaitStatus(running, "dispatched")
	waiting = l.hurried().submit(prompt("second thoughts"), patiently)
	if l.t3Setup.Protocol == 2 {
		l.owner.awaitStatus(waiting, "dispatched")
	}
	return running, waiting
}

func TestAWithdrawalTakesBackOnlyItsOwnPrompt(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		running, waiting := l.queueBehindSlowTurn()
		kept := l.hurried().submit(prompt("SLOW too"))
		assert.Equal(t, []bool{false, version == 2}, []bool{l.waitsInT3(running), l.waitsInT3(waiting)})
		assert.Equal(t, "null", l.owner.command(waiting).get("command.withdrawRequestedAt").Raw)
		l.owner.post("/v1/commands/"+waiting+"/cancel", nil).fails(409, "not_cancellable")

		assert.NotEmpty(t, l.owner.withdraw(waiting).is(202).text("command.withdrawRequestedAt"))
		ended := l.owner.awaitStatus(waiting, "cancelled").get("command.result.[code,reason,waitingInT3]")
		assert.JSONEq(t, `["withdrawn","It was withdrawn before it started."]`, ended.Raw)
		assert.True(t, l.owner.withdraw(waiting).is(200).get("duplicate").Bool())

		l.owner.withdraw(running).is(202)
		until(t, "the connector says that it has started", func() bool { return l.owner.withdraw(running).status == 200 })
		l.t3.Hurry(sim.MainThread)
		l.owner.awaitStatus(running, "completed")
		l.owner.awaitStatus(kept, "dispatched")
		until(t, "the next has started", func() bool { return !l.waitsInT3(kept) })
		l.t3.Hurry(sim.MainThread)
		l.owner.awaitStatus(kept, "completed")
		assert.Equal(t, "completed", l.owner.withdraw(kept).is(200).text("command.status"))
		for _, turn := range l.turns(sim.MainThread) {
			assert.Equal(t, turn.Text == "second thoughts", turn.StartedAt == "", turn.Text)
		}
	})
}

func TestAWithdrawalIsRepeatedUntilItArrives(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		_, waiting := l.queueBehindSlowTurn()
		posts := dropFirst(l.uplink, false, `"withdrawn":`, discard)
		l.owner.withdraw(waiting).is(202)
		until(t, "the first post is lost", func() bool { return posts.Load() > 0 })
		l.passTimeUntilStatus(waiting, "cancelled")
	})
}

func TestAWithdrawalWaitsForTheLaptop(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		_, waiting := l.queueBehindSlowTurn()
		l.switchOff()
		unsent := l.hurried().submit(prompt("never posted"), patiently)
		assert.Equal(t, "cancelled", l.owner.withdraw(unsent).is(200).text("command.status"))
		assert.NotEqual(t, "cancelled", l.owner.withdraw(waiting).is(202).text("command.status"))
		l.startConnector()
		l.owner.awaitStatus(waiting, "cancelled")
	})
}

func TestAPromptThatStartedWhileItsWithdrawalWaitedGoesOn(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	_, waiting := l.queueBehindSlowTurn()
	l.switchOff()
	l.owner.withdraw(waiting).is(202)
	l.t3.Hurry(sim.MainThread)
	until(t, "it has run", func() bool { return l.turns(sim.MainThread)[1].Status == "completed" })
	l.startConnector()
	l.owner.awaitStatus(waiting, "completed")
}
